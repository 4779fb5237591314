"""The architectures. Models see tensors and answer in word spans; tokenizers own text and offsets."""
