"""The server is the UAV."""

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from skyfed.flower import SkyfedStrategy

app = ServerApp()

# Ideal links, with the reputations and the scheduler that `plain` turns off.
SETTINGS = {
    "selection.method": "reputation",
    "aggregation.screen": "reputation",
    "scheduler.method": "nominal",
}


@app.main()
def main(grid: Grid, context: Context) -> None:
    config = context.run_config
    strategy = SkyfedStrategy(int(config["nodes"]), "plain", SETTINGS, out=str(config["out"]))
    strategy.start(grid, num_rounds=int(config["rounds"]), timeout=float(config["timeout-s"]))
    print(strategy.run)
