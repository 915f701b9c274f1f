title: Transductive heads on graphs
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [pt_map, alpha_tim, mean_diffused, pt_map_diffused, alpha_tim_diffused, tied_diffused, diffusion]
note: PT-MAP and α-TIM use their settings for images. Only Diffusion was tuned on graphs.
settings:
  task.val_episodes: 10
  task.all_protocols: true
rows:
  mean_diffused: {title: "Nearest mean, diffused", settings: {method: nearest_mean, encoder: diffused}}
  pt_map_diffused: {title: "PT-MAP, diffused", settings: {method: pt_map, encoder: diffused}}
  alpha_tim_diffused: {title: "α-TIM, diffused", settings: {method: alpha_tim, encoder: diffused}}
  tied_diffused: {title: "TRPN, tied head, diffused", settings: {method: trpn_tied, encoder: diffused}}
