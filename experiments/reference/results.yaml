# For the README of a folder in experiments/results: a title, where its table's own will not do, and what else a reader
# needs that the table does not say.
smile_table1: {title: "SMILE's Table 1, on the stand-in graphs"}
smile_release: {title: "SMILE as its paper has it and as its authors' code has it, over ten seeds"}
smile_tuning:
  title: Every trained graph method at five rates, on validation classes
  about: >-
    Each chosen rate lies inside its grid, and on average over the graphs is the best or within about a point of it.
    Two methods score a little more at their largest. There X-FNC's loss ceases to be finite in a longer run, and
    MetaMix's score moves by more than that lead with rounding alone.
smile_x_fnc_width: {title: "X-FNC at its source's width and at ours, on validation classes"}
smile_untrained: {title: The graph methods before any training step}
smile_untrained_across: {title: "The graph methods across domains, before any training step"}
smile_wide: {title: "SMILE and MLTI at a width of 256, on validation classes"}
smile_theory:
  about: >-
    Equations 13 and 15 bound the gap between training and test loss. These are one seed's runs with 5 tasks, on the
    stand-in graphs and the shortened schedule, on an AMD EPYC. Without mixup on coauthor_cs, validation chose the
    untrained weights.
control:
  title: The nearest mean on random projections of Â²Z
  about: Accuracy in percent, over 50 validation episodes of each stand-in graph.
schedule_quick: {title: "The graph methods on cora70, on the shortened schedule"}
schedule_full: {title: "The graph methods on cora70, each on its source's schedule"}
trpn_mini_fast:
  title: One run of the fast recipe
  about: >-
    The head is our tied one, which the table calls trpn. The run shared its core with another throughout, so its times are longer than on an idle core.
realistic:
  about: A table with one seed marks no row as better. The command also writes comparisons.csv, which has paired tests for the protocol in `task.queries`.
realistic_tuning:
  about: The table is wide, with a column for each setting. [Results](../../../docs/results.md#realistic-queries) has the best ones.
trpn_relations: {title: "TRPN's Fig. 3: the relation matrices of the fast recipe"}
trpn_semi:
  about: Each class has five supports, and the columns give the share that has labels.
trpn_start:
  title: What slows the start of TRPN's training on miniImageNet
  about: >-
    Shortened runs of `+exp=trpn_mini`: 800 steps on images of 20 pixels, with one seed, on one AMD EPYC core. Each score is over
    2,000 5-way 1-shot validation episodes, with its 95% interval. Chance is 20%.
trpn_cifar_fs:
  title: TRPN end to end on CIFAR-FS, on a quarter of the paper's schedule
  about: >-
    It shared its core for part of the time. The recipe was chosen on validation classes, but after the test classes had been
    scored once with random initial weights and strong regularisation.
trpn_mini_42:
  title: The start of TRPN's own recipe on miniImageNet, at 42 pixels
  about: >-
    A shortened run, of 8% of the schedule. It shared its core, and was stopped and resumed, so its times are not a measure of
    speed. The recipe was chosen on validation classes, but the test classes had been scored before: once with random initial
    weights and strong regularisation, and once with this recipe at step 5,000.
protonet_cifar_fs:
  title: ProtoNet on CIFAR-FS, 1-shot
  about: A shortened run. It was stopped and resumed, so the command's own time covers only its last part.
protonet_cifar_fs_5shot:
  title: ProtoNet on CIFAR-FS, 5-shot
  about: A shortened run, which shared its core for part of the time.
full_table:
  title: The time of Table 2 on cora70, on the full schedule
  about: cora70 is a stand-in graph.
protonet_omniglot:
  title: ProtoNet on Omniglot, in bf16
  about: A shortened run. This CPU has no bf16 instructions, so the run is slow, and only its accuracy is of interest.
protonet_omniglot_fp32:
  title: ProtoNet on Omniglot, in fp32
  about: A shortened run.
label_accuracy:
  title: The labeller compared with standard baselines
  about: >-
    Accuracy in percent on the unlabelled items, as the mean of 5 draws of the labels, on a CPU. On graphs, texts and
    photos, the baselines are logistic regression on own and on propagated features, label spreading and `diffusion`;
    without edges they use a 10-nearest-neighbour graph. They read every text with all-MiniLM-L6-v2, as the labeller does
    citeseer's. On the last six tables, they are scikit-learn's default logistic regression and random forest, on
    standardised numbers and one-hot categories. The calibration error is the expected calibration error with ten bins.
    "Interval holds" counts the draws in which the estimate's interval contains the true accuracy. The last two columns
    pool the draws, and count the predictions with a confidence of at least 0.95. The skewed graph is coauthor_cs's largest class and 100 nodes of each of the next
    two. [Labelling](../../../docs/labelling.md#how-well-it-does) credits the data, and
    [label_sets.py](../../label_sets.py) names its files.
label_loop:
  title: Suggestions, rejection and the time of a fit
  about: Times are CPU time on one core of an AMD EPYC with AVX2.
label_scale:
  title: The labeller on large generated data
  about: >-
    CPU time and peak memory of whole commands, start-up included, on one core of an AMD EPYC. One row of the table in
    twenty has a label, and one node in a hundred.
label_names:
  title: Accuracy with and without class names
  about: Accuracy in percent on the unlabelled items, as the mean of 5 draws, on a CPU.
label_multilabel:
  title: Multi-label classification on nlupp_banking
  about: F1 in percent on the unlabelled items, as the mean of 5 draws, on a CPU.
label_certified:
  title: How often certified predictions reach their precision
  about: 200 samples of 200 items, on 10 fits with 5 labels per class, on a CPU.
review_simulation:
  title: Simulated reviews of the steel photos
  about: >-
    A simulated user answers every item correctly, on a CPU. Each row summarises 20 reviews. The photos have six classes,
    and a review that starts with no labels has 500 of them.
benchmark_steps: {title: The speed of training steps and of the test}
benchmark_tables: {title: The speed of tables and of fsl.predict}
benchmark_release: {title: The speed of training steps beside fsl 0.1.0's}
benchmark_table2: {title: "The speed of Table 2 beside fsl 0.1.0's, from a shortened run"}
benchmark_heads: {title: The speed of the training-free heads beside easyfsl's}
scale:
  title: Training on large generated data
  about: >-
    Time and peak memory of whole commands on one core of an AMD EPYC. The graphs have skewed degrees and 10 edges a node.
    Start-up is much of the smaller runs' time, which keeps the ratios low.
soak:
  title: Jobs killed at random moments, and resumed
  about: The jobs run on generated data, and save after every step, so that many kills land inside a write.
