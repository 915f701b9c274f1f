# @package _global_
# GRACE, with the CoraFull settings of Zhen-Tan-dmml/TLP-FSNC. We could not confirm which variant SMILE's authors ran.
about:
  title: TLP

method:
  name: tlp
  _target_: fsl.methods.Tlp
  hidden: 256
  temperature: 0.7
  contrasted: 4096

task:
  per_step: 1

optimizer:
  lr: 0.003 # chosen by +table=smile_tuning, in place of 0.001
  weight_decay: 1.0e-05

patience: 10

trainer:
  max_steps: 10000
  val_check_interval: 10

quick:
  method:
    hidden: 64
    contrasted: 1024
  trainer:
    max_steps: 60
    val_check_interval: 20
