"""The network behind `NeuralBagClassifier`."""
