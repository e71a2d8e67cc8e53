"""SemiHand: fine-tuning the networks on footage that has no labels."""
