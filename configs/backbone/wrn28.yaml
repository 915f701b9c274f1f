name: wrn28
_target_: fsl.encoders.wrn.Wrn28
width: 10
