# A stand-in graph: Coauthor-CS (Shchur et al. 2018).
name: coauthor_cs
kind: graph
format: npz
url: https://raw.githubusercontent.com/shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz
files:
  ms_academic_cs.npz: git:9bdd7da943d86b74297e8d32e99eb64245b52835
