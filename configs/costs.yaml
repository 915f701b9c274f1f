# From python -m experiments.costs: CPU seconds for a training episode and a scored one, on cora70.
# reference_time is a fixed loop's time on the same core, and best_step comes from the stored schedule_full table.
# These figures are used only to estimate a table's time and to order its cells.
reference_time: 0.0578
graph:
  fsl.methods.ProtoNet: [0.0038, 0.00099]
  fsl.methods.Maml: [0.0016, 0.0014]
  fsl.methods.MetaMix: [0.00039, 0.0011]
  fsl.methods.Mlti: [0.00042, 0.0011]
  fsl.methods.MetaInter: [0.0012, 0.0013]
  fsl.methods.MetaGnn: [0.00067, 0.003]
  fsl.methods.Gpn: [0.0086, 0.0016]
  fsl.methods.GMeta: [0.027, 0.033]
  fsl.methods.MetaGps: [0.00065, 0.0017]
  fsl.methods.XFnc: [0.057, 0.021]
  fsl.methods.Cosmic: [0.058, 0.026]
  fsl.methods.Tlp: [1.6, 0.013]
  fsl.methods.Teg: [0.043, 0.012]
  fsl.methods.Smile: [0.0008, 0.0014]
  fsl.methods.Diffusion: [0.0, 0.0055]
  fsl.methods.SmilePlus: [0.0019, 0.0014]
  fsl.methods.NearestMean: [0.0, 0.0072]
  fsl.methods.MatchingNet: [0.00051, 0.0014]
  fsl.methods.Tpn: [0.0013, 0.0018]
  fsl.methods.LinearProbe: [0.0, 0.0074]
  fsl.methods.BdCspn: [0.0, 0.0056]
  fsl.methods.LaplacianShot: [0.0, 0.0084]
  fsl.methods.SoftKMeans: [0.0, 0.036]
  fsl.methods.Bavardage: [0.0, 0.049]
  fsl.methods.Tim: [0.0, 1.8]
best_step: {fsl.methods.ProtoNet: 190, fsl.methods.Maml: 260, fsl.methods.MetaMix: 50, fsl.methods.Mlti: 1000, fsl.methods.MetaInter: 800, fsl.methods.MetaGnn: 300, fsl.methods.Gpn: 410, fsl.methods.GMeta: 620, fsl.methods.MetaGps: 100, fsl.methods.XFnc: 900, fsl.methods.Cosmic: 10, fsl.methods.Tlp: 690}
trained_once: [fsl.methods.Tlp]
