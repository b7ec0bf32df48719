"""Making a trained model smaller and faster: sparsify, cut channels and blocks, fine-tune."""
