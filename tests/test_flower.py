import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import skyfed

EXAMPLE = Path(__file__).parent.parent / "examples" / "flower-app"

# Vehicle 2 is faulty in a new way in each of the first rounds, and vehicle 3 poisons.
UNRULY = """
import time

import numpy as np
from flwr.app import Array
from flwr.clientapp import ClientApp

from digits.client import train

app = ClientApp()


@app.train()
def unruly(message, context):
    told, reply = message.content["config"], train(message, context)
    arrays, fault = reply.content["arrays"], told["vehicle"] == 2 and told["server-round"]
    for name, sent in message.content["arrays"].items():
        if told["vehicle"] == 3:
            arrays[name] = Array(5 * sent.numpy() - 4 * arrays[name].numpy())
        elif fault == 1:
            arrays[name] = Array(np.nan * sent.numpy())
        elif fault == 2:
            arrays[name] = Array(sent.numpy()[1:])
    if fault == 3:
        raise RuntimeError("on purpose")
    if fault == 4:
        time.sleep(600)
    return reply
"""


@pytest.mark.isolated
def test_a_deployment_survives_faults_and_shuts_out_a_poisoner(tmp_path):
    shutil.copytree(EXAMPLE, "app")
    Path("app/digits/unruly.py").write_text(UNRULY)
    project = Path("app/pyproject.toml")
    project.write_text(project.read_text().replace("digits.client:app", "digits.unruly:app"))
    # A faulty client loses its reputation, and would not be asked again to show the next fault.
    server = Path("app/digits/server.py")
    server.write_text(server.read_text().replace('method": "reputation"', 'method": "all"'))
    home = Path(os.environ["FLWR_HOME"])
    home.mkdir()
    (home / "config.toml").write_text(
        '[superlink.own]\naddress = "127.0.0.1:8000"\ninsecure = true'
    )

    subprocess.Popen(["flower-superlink", "--insecure", "--host=127.0.0.1", "--port=8000"])
    for node in range(4):
        command = ["flower-supernode", "--insecure", "--superlink=127.0.0.1:8000"]
        own_home = os.environ | {"FLWR_HOME": str(home / str(node))}
        subprocess.Popen([*command, f"--port={9100 + node}"], env=own_home)
    config = f'rounds=4 timeout-s=40 out="{tmp_path}/out"'
    for _ in range(30):
        time.sleep(2)
        if not subprocess.run(["flwr", "run", "app", "own", "--stream", "-c", config]).returncode:
            break

    run = skyfed.Run("out")
    of = {name: run.uploads[name].reshape(4, 4).T for name in run.uploads}
    assert list(run.rounds["non_finite"]) == [1, 1, 0, 0]
    assert list(of["outcome"][2]) == ["delivered", "delivered", "deadline", "deadline"]
    assert of["accepted"][:2].all() and not of["accepted"][2:].any()
    assert of["reputation"][3, -1] < 0.4 < of["reputation"][0, -1]
    assert len(set(of["compute_s"][0])) == 4

    simulated = skyfed.run("plain", {"fleet.vehicles": 4, "rounds": 4})
    assert list(run.rounds) == list(simulated.rounds)
    np.testing.assert_allclose(run.rounds["loss"], simulated.rounds["loss"], rtol=0.03)
    with pytest.raises(skyfed.InputError, match="real clients"):
        skyfed.run(settings={"rounds": 5}, out="out", resume=True)
