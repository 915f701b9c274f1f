# What each folder of experiments/results is the output of. Each command follows `python -m`.
smile_table1: fsl.table +table=smile_table1 datasets=clothing20,cora70,coauthor_cs
smile_table2: fsl.table +table=smile_table2 datasets=clothing20,cora70,coauthor_cs budget=quick add=smile_release
smile_table3: fsl.table +table=smile_table3 datasets=clothing20:cora70,cora70:clothing20 budget=quick seeds=1
smile_table4: >-
  fsl.table +table=smile_table4 datasets=clothing20,cora70,coauthor_cs,clothing20:cora70,cora70:clothing20 budget=quick
smile_figure1: fsl.table +table=smile_figure1 datasets=clothing20,cora70,coauthor_cs budget=quick
smile_figure3_nodes: fsl.table +table=smile_figure3_nodes datasets=clothing20,cora70,coauthor_cs budget=quick
smile_figure3_tasks: fsl.table +table=smile_figure3_tasks datasets=clothing20,cora70,coauthor_cs budget=quick
smile_theory: fsl.table +table=smile_theory datasets=clothing20,cora70,coauthor_cs budget=quick seeds=1
smile_encoders: fsl.table +table=smile_encoders datasets=clothing20,cora70,coauthor_cs budget=quick
graph_heads: fsl.table +table=graph_heads datasets=clothing20,cora70,coauthor_cs budget=quick
smile_theta: fsl.table +table=smile_theta
smile_tuning: fsl.table +table=smile_tuning datasets=clothing20,cora70,coauthor_cs budget=quick
smile_x_fnc_width: >-
  fsl.table +table=smile_table2 datasets=clothing20,cora70,coauthor_cs methods=x_fnc train_tasks=5 budget=quick
  seeds=1 sweep.key=method.hidden sweep.values=16,64 task.test_episodes=null
smile_untrained_across: >-
  fsl.table +table=smile_table3 datasets=clothing20:cora70,cora70:clothing20 train_tasks=5 budget=quick seeds=1
  trainer.max_steps=0
smile_release: >-
  fsl.table +table=smile_table2 datasets=clothing20,cora70,coauthor_cs train_tasks=5 budget=quick
  methods=smile,smile_release seeds=10 task.test_episodes=200
smile_untrained: >-
  fsl.table +table=smile_table2 datasets=clothing20,cora70,coauthor_cs train_tasks=5 budget=quick seeds=1
  trainer.max_steps=0
smile_wide: >-
  fsl.table +table=smile_table2 datasets=clothing20,cora70,coauthor_cs methods=smile,mlti train_tasks=5 budget=quick
  seeds=1 method.hidden=256 task.test_episodes=null
control: experiments.control
schedule_full: fsl.table +table=smile_table2 datasets=cora70 train_tasks=5 seeds=1
schedule_quick: fsl.table +table=smile_table2 datasets=cora70 train_tasks=5 seeds=1 budget=quick
diffusion_test: fsl.table +table=diffusion_test
trpn_fast: fsl.table +table=trpn_fast
realistic_tuning: fsl.table +table=realistic_tuning
realistic: fsl.table +table=realistic datasets=mini_imagenet
trpn_table1: fsl.table +table=trpn_table1 budget=quick seeds=1 +exp=trpn_mini_fast
trpn_ablation: fsl.table +table=trpn_ablation budget=quick seeds=1 +exp=trpn_mini_fast
trpn_semi: fsl.table +table=trpn_semi budget=quick seeds=1 +exp=trpn_mini_fast
trpn_mini_fast: fsl.run +exp=trpn_mini_fast
trpn_relations: fsl.table +table=trpn_relations checkpoint=runs/trpn_mini_fast
trpn_start: experiments.trpn_start
trpn_cifar_fs: fsl.run +exp=trpn_cifar_fs
trpn_mini_42: fsl.run +exp=trpn_mini data.size=42 trainer.max_steps=8000
protonet_cifar_fs: fsl.run +exp=protonet_cifar_fs trainer.max_steps=5000
protonet_cifar_fs_5shot: fsl.run +exp=protonet_cifar_fs task.shot=5 task.train_way=20 trainer.max_steps=5000
protonet_omniglot: fsl.run +exp=protonet_omniglot trainer.max_steps=400 trainer.precision=bf16-mixed
protonet_omniglot_fp32: fsl.run +exp=protonet_omniglot trainer.max_steps=400 trainer.precision=32-true
label_accuracy: experiments.label_accuracy
label_loop: experiments.label_loop
label_scale: experiments.label_scale words sparse
label_names: experiments.label_names
label_multilabel: experiments.label_multilabel
label_certified: experiments.label_certified
review_simulation: experiments.review_simulation
benchmark_steps: experiments.benchmarks smile trpn protonet
benchmark_tables: experiments.benchmarks tables predict
benchmark_release: experiments.benchmarks release
benchmark_table2: experiments.benchmarks table2
full_table: experiments.benchmarks.full_table
benchmark_heads: experiments.benchmarks heads
scale: experiments.scale
soak: experiments.soak
