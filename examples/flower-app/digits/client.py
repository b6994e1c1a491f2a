"""A client that trains skyfed's MLP with NumPy alone, as a small device could."""

import time

import numpy as np
from flwr.app import Array, ArrayRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

import skyfed

app = ClientApp()

LAYERS = ["1", "3", "5"]


def descend(model: dict[str, np.ndarray], x: np.ndarray, y: np.ndarray, lr: float) -> None:
    """One step of SGD on the cross-entropy."""
    inputs = []
    for layer in LAYERS:
        inputs.append(x.clip(0) if inputs else x.reshape(len(y), -1))
        x = inputs[-1] @ model[f"{layer}.weight"].T + model[f"{layer}.bias"]
    odds = np.exp(x - x.max(1, keepdims=True))
    error = (odds / odds.sum(1, keepdims=True) - np.eye(x.shape[1])[y]) / len(y)
    for layer, below in zip(reversed(LAYERS), reversed(inputs), strict=True):
        passed_down = error @ model[f"{layer}.weight"] * (below > 0)
        model[f"{layer}.weight"] -= lr * error.T @ below
        model[f"{layer}.bias"] -= lr * error.sum(0)
        error = passed_down


@app.train()
def train(message: Message, context: Context) -> Message:
    told, data = message.content["config"], skyfed.load_data()
    own = np.arange(len(data.y_train))[told["vehicle"] :: context.run_config["nodes"]]
    model = {name: array.numpy().copy() for name, array in message.content["arrays"].items()}
    rng = np.random.default_rng([told["server-round"], told["vehicle"]])
    started = time.perf_counter()
    for _ in range(told["epochs"]):
        for rows in np.split(rng.permutation(own), range(told["batch"], len(own), told["batch"])):
            descend(model, data.x_train[rows], data.y_train[rows], told["lr"])
    measured = MetricRecord({"num-examples": len(own), "compute-s": time.perf_counter() - started})
    arrays = ArrayRecord({name: Array(values) for name, values in model.items()})
    return Message(RecordDict({"arrays": arrays, "metrics": measured}), reply_to=message)
