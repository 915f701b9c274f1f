# CoraFull (Bojchevski and Günnemann 2018). Class 68 has only 15 nodes, so the validation split leaves it out.
name: corafull
kind: graph
format: npz
url: https://raw.githubusercontent.com/shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz
files:
  cora_full.npz: git:2478a176d63fe71090f4c21fe588bf5d381cad80
