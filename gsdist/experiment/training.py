"""The cleaned genotypes: kept in the result store, and unpacked for the workers to map."""

import logging
from pathlib import Path

import numpy as np
import xarray as xr
import zarr

from gsdist.atomic import replacing
from gsdist.data import clean
from gsdist.data.study import DOSAGE_STORAGE
from gsdist.experiment.plan import Plan
from gsdist.experiment.store import Store
from gsdist.experiment.summaries import storable, text
from gsdist.spans import spans

log = logging.getLogger("gsdist")

_CHUNK_CELLS = 2**24


def clean_study(store: Store, plan: Plan, genotypes: Path) -> None:
    """Write the groups `qc` and `training`, and the same dosages to the .npy `genotypes`."""
    experiment, study = plan.experiment, plan.study
    partial = genotypes.with_suffix(".partial")
    cleaned = clean(study, **experiment.qc.model_dump(), seed=experiment.seed, out=partial)
    dosage = cleaned.dosage
    log.info(
        "Cleaning kept %s of %s samples and %s of %s markers, and imputed %s calls.",
        *(f"{count:,}" for pair in zip(dosage.shape, study.shape, strict=True) for count in pair),
        f"{int(cleaned.account['imputed_calls']):,}",
    )
    store.put("qc", cleaned.account)

    markers = study.markers.iloc[cleaned.markers]
    labels = xr.Dataset(
        {
            "minor_allele_frequency": ("marker", cleaned.account["maf"].values[cleaned.markers]),
            "in_panel": ("sample", plan.in_panel[cleaned.samples]),
            "covariate": (("sample", "term"), plan.covariates.to_numpy()[cleaned.samples]),
        },
        {
            "sample": text(study.samples[cleaned.samples]),
            "marker": text(markers.index),
            "term": text(plan.covariates.columns),
            **{str(name): ("marker", storable(column)) for name, column in markers.items()},
        },
        {"ploidy": study.ploidy},
    )
    with store.replacing("training") as path:
        labels.to_zarr(path, consolidated=False)
        rows = min(len(dosage), max(1, _CHUNK_CELLS // dosage.shape[1]))
        array = zarr.create_array(
            path / "dosage",
            shape=dosage.shape,
            chunks=(rows, dosage.shape[1]),
            dtype=dosage.dtype,
            dimension_names=("sample", "marker"),
            **DOSAGE_STORAGE,
        )
        for block in spans(len(dosage), rows):
            array[block] = dosage[block]
    partial.rename(genotypes)


def unpack_genotypes(results: Path, genotypes: Path) -> None:
    """Copy a result store's dosages to the .npy `genotypes`, a chunk at a time."""
    array = zarr.open_array(results / "training" / "dosage", mode="r")
    header = {"descr": np.dtype(array.dtype).str, "fortran_order": False, "shape": array.shape}
    with replacing(genotypes) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in range(array.nchunks):
            file.write(np.ascontiguousarray(array.blocks[block]).data)
