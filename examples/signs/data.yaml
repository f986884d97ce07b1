train: images/train
val: images/val
names: [stop, yield, parking]
