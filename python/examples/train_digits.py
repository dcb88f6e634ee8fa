"""Trains a softmax classifier on shuffled batches of handwritten digits, and reports its test accuracy."""

import tempfile
from pathlib import Path

import numpy as np
import tensorcol as tc

DIGITS = Path(__file__).resolve().parents[2] / "data" / "digits.parquet"
EPOCHS, BATCH_SIZE, LEARNING_RATE, CLASSES = 20, 32, 0.5, 10


def prepare(folder: Path, name: str, condition: str) -> tc.Dataset:
    """One side of a split by a stable hash, with each image as a vector of values from 0 to 1."""
    path = str(folder / f"{name}.parquet")
    features = "tensor_reshape(tensor_cast(image, 'float32') / 16, -1)"
    query = f"SELECT {features} AS x, label FROM digits WHERE shuffle_key(0, id) % 5 {condition}"
    tc.sql(f"""COPY ({query}) TO '{path.replace("'", "''")}'""", digits=DIGITS)
    return tc.Dataset(path)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        train, test = prepare(Path(folder), "train", "> 0"), prepare(Path(folder), "test", "= 0")
        weights, bias = np.zeros((64, CLASSES), np.float32), np.zeros(CLASSES, np.float32)
        for epoch in range(EPOCHS):
            for batch in train.batches(BATCH_SIZE, seed=0, epoch=epoch):
                predicted = tc.softmax(batch["x"] @ weights + bias)
                error = (predicted - tc.one_hot(batch["label"], CLASSES)).to_numpy()
                weights -= LEARNING_RATE * batch["x"].T @ error / len(error)
                bias -= LEARNING_RATE * error.mean(axis=0)
        held_out = test[:]
    accuracy = np.mean((held_out["x"] @ weights + bias).argmax(axis=1) == held_out["label"])
    print(f"test accuracy: {accuracy:.3f} on {len(held_out['label'])} images")


if __name__ == "__main__":
    main()
