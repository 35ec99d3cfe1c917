"""The study `images`: a small convolutional network on Fashion-MNIST, trained with each loss."""
