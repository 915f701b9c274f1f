# A stand-in graph: a different subset of the corpus that CoraFull comes from (McCallum et al. 2000).
name: cora70
kind: graph
format: cora70
url: https://raw.githubusercontent.com/APEX-WSU/CoRA/544a15315eaa1278f387594949f3031f35fb90f4
files:
  classification_papers.json: git:2e43d4904ad2d363a76973a9f60376ae37d31d7d
  paper_references.json: git:8ad1dd3d119c76e067a9c63b8ff4218336add1f1
  paper_terms.json: git:e0cfbd1a673025f2ea22cdb8956bda5b53a8b7b2
