"""Sweeps the multipliers of a chip on a Dask cluster. It needs the extra `gaus-pass[dask]`."""

from pathlib import Path

from distributed import Client

from gaus_pass import mlir

if __name__ == "__main__":
    design = Path(__file__).with_name("chip.mlir").read_text()
    # For a cluster of your own, give its scheduler's address in place of these arguments.
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        result = mlir.sweep(
            design, {"pool.multiplier": range(3, 9)}, executor=client.get_executor()
        )
    for point in result.front:
        print(f"pool={point.options.pool}: {point.cycles} cycles")
