"""What is particular to training and scoring land-cover classifiers."""
