"""The function classes that `CountLikelihood` can fit."""
