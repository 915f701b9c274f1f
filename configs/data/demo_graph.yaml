# A generated graph, for demos and tests.
name: demo_graph
kind: graph
format: generated
