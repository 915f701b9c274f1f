name: conv4_64
_target_: fsl.encoders.conv4.Conv4x64
