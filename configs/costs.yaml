# From python -m experiments.costs: CPU seconds for a training episode and a scored one, on cora70.
# reference_time is a fixed loop's time on the same core, and best_step comes from the stored schedule_full table.
# These figures are used only to estimate a table's time and to order its cells.
reference_time: 0.0578
graph:
  fsl.methods.ProtoNet: [0.0043, 0.00014]
  fsl.methods.Maml: [0.0041, 0.00022]
  fsl.methods.MetaMix: [0.00064, 0.00014]
  fsl.methods.Mlti: [0.00058, 0.00014]
  fsl.methods.MetaInter: [0.0024, 0.00016]
  fsl.methods.MetaGnn: [0.0013, 0.00022]
  fsl.methods.Gpn: [0.0087, 0.00015]
  fsl.methods.GMeta: [0.0077, 0.011]
  fsl.methods.MetaGps: [0.00075, 0.00021]
  fsl.methods.XFnc: [0.031, 0.014]
  fsl.methods.Cosmic: [0.017, 0.0047]
  fsl.methods.Tlp: [1.0, 0.0066]
  fsl.methods.Teg: [0.033, 0.0094]
  fsl.methods.Smile: [0.00074, 0.00014]
  fsl.methods.Diffusion: [0.0, 0.012]
  fsl.methods.SmilePlus: [0.0013, 0.00017]
  fsl.methods.NearestMean: [0.0, 0.0032]
  fsl.methods.MatchingNet: [0.00051, 0.0014]
  fsl.methods.Tpn: [0.0013, 0.0018]
  fsl.methods.LinearProbe: [0.0, 0.0074]
  fsl.methods.BdCspn: [0.0, 0.0056]
  fsl.methods.LaplacianShot: [0.0, 0.0084]
  fsl.methods.SoftKMeans: [0.0, 0.036]
  fsl.methods.Bavardage: [0.0, 0.049]
  fsl.methods.Tim: [0.0, 1.8]
best_step: {fsl.methods.ProtoNet: 190, fsl.methods.Maml: 260, fsl.methods.MetaMix: 50,
  fsl.methods.Mlti: 1000, fsl.methods.MetaInter: 350, fsl.methods.MetaGnn: 300, fsl.methods.Gpn: 410,
  fsl.methods.GMeta: 620, fsl.methods.MetaGps: 100, fsl.methods.XFnc: 100, fsl.methods.Cosmic: 10,
  fsl.methods.Tlp: 680}
trained_once: [fsl.methods.Tlp]
