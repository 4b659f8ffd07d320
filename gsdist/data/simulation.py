"""Simulated studies with linkage and a known genetic architecture."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gsdist.data import calls
from gsdist.data.records import Records
from gsdist.data.study import (
    Study,
    marker_spans,
    new_study,
    open_study,
    write_array,
    write_dosage,
    write_tables,
)
from gsdist.errors import UserError
from gsdist.progress import progress

_SPECIES_SEED = 0  # map and founders never vary, so one study can be candidates for another
_CHROMOSOMES = 10  # of one Morgan each
_CHROMOSOME_BASES = 100_000_000
_OUTBRED_FOUNDERS = 16
_DRAWS_PER_MORGAN = {"cross": 2.0, "outbred": 8.0}  # in a cross, half the draws change the parent
_INTERACTING_SHARE = 0.2  # of the genetic variance


def simulate(
    path: str | Path,
    *,
    samples: int = 500,
    markers: int = 2000,
    traits: int = 3,
    population: str = "cross",
    seed: int = 0,
    loci: int = 10,
    interactions: int = 1,
    heritability: float = 0.7,
    missing: float = 0.0,
    fractional: bool = False,
    force: bool = False,
) -> Study:
    """Simulate doubled haploids of a cross (calls 0 and 2) or an outbred population (0, 1, 2).

    Each trait has `loci` additive loci and `interactions` pairs of further loci, which together
    explain `heritability` of its variance. The group `truth` records them. `missing` is the share
    of calls left out, and `fractional` blurs calls as imputation software does.
    """
    for holds, fault in (
        (population in _DRAWS_PER_MORGAN, "The population must be cross or outbred."),
        (min(samples, markers) >= 2 and traits >= 1, "At least 2 samples, 2 markers and 1 trait."),
        (min(loci, interactions, seed) >= 0, "Loci, interactions and seed cannot be negative."),
        (0 <= heritability <= 1, "The heritability must lie between 0 and 1."),
        (0 <= missing < 1, "The share of missing calls must be at least 0 and below 1."),
    ):
        if not holds:
            raise UserError(fault)
    loci = min(loci, markers)
    interactions = min(interactions, (markers - loci) // 2)
    genome, architecture, blur = np.random.default_rng(seed).spawn(3)
    table = _marker_map(markers)
    planted = np.array(
        [architecture.choice(markers, loci + 2 * interactions, False) for _ in range(traits)]
    )
    causal = np.unique(planted)
    causal_calls = np.empty((len(causal), samples), np.int8)

    def blocks() -> Iterator[np.ndarray]:
        with progress("Simulating", markers) as bar:
            for run, block in _genotypes(samples, table, population, genome):
                first, last = np.searchsorted(causal, [run.start, run.stop])
                causal_calls[first:last] = block[:, causal[first:last] - run.start].T
                yield _observe(block, missing, fractional, blur)
                bar.advance(block.shape[1])

    with new_study(Path(path), ploidy=2, force=force) as root:
        write_dosage(root, (samples, markers), np.dtype("f4" if fractional else "i1"), blocks())
        effects = np.empty((traits, loci + interactions))
        genetic, observed = np.empty((2, traits, samples))
        for trait, rows in enumerate(np.searchsorted(causal, planted)):
            effects[trait], genetic[trait] = _plant(
                causal_calls[rows], loci, heritability, architecture
            )
            noise = architecture.normal(0, np.sqrt(max(0, 1 - genetic[trait].var())), samples)
            observed[trait] = genetic[trait] + noise
        ids = pd.Index([f"S{number + 1:0{len(str(samples))}}" for number in range(samples)])
        names = [f"trait{number + 1}" for number in range(traits)]
        means = pd.DataFrame(observed.T, ids, names, copy=False)
        write_tables(root, table, Records(means, pd.DataFrame(index=ids)))

        truth = root.create_group("truth", attributes={"population": population, "seed": seed})
        planted_names = table.index.to_numpy()[planted]
        pairs = planted_names[:, loci:].reshape(traits, interactions, 2)
        for name, values, dims in (
            ("trait", names, ("trait",)),
            ("sample", ids, ("sample",)),
            ("locus_marker", planted_names[:, :loci], ("trait", "locus")),
            ("locus_effect", effects[:, :loci], ("trait", "locus")),
            ("interaction_marker", pairs, ("trait", "interaction", "factor")),
            ("interaction_effect", effects[:, loci:], ("trait", "interaction")),
            ("genetic_value", genetic.T, ("sample", "trait")),
        ):
            write_array(truth, name, values, dims)
    return open_study(path)


def _marker_map(markers: int) -> pd.DataFrame:
    rng = np.random.default_rng(_SPECIES_SEED)
    chromosomes = min(_CHROMOSOMES, -(-markers // 20))
    chromosome, place = np.divmod(np.arange(markers) * chromosomes, markers)
    bases = np.array(list("ACGT"))
    other = rng.integers(4, size=markers)
    return calls.marker_table(
        [f"M{number + 1:0{len(str(markers))}}" for number in range(markers)],
        chromosome=chromosome + 1,
        position=1 + place * _CHROMOSOME_BASES // markers,
        counted_allele=bases[(other + rng.integers(1, 4, markers)) % 4],
        other_allele=bases[other],
    )


def _founder_alleles(markers: int) -> np.ndarray:
    """A bit per founder and marker. Neighbouring markers rank the founders alike, hence LD."""
    rng = np.random.default_rng(_SPECIES_SEED + 1)
    shape = (markers, _OUTBRED_FOUNDERS)
    last_drawn = np.maximum.accumulate((rng.random(shape) < 0.15) * np.arange(markers)[:, None])
    rank = np.take_along_axis(rng.random(shape), last_drawn, 0).argsort(1).argsort(1)
    carriers = rng.integers(1, _OUTBRED_FOUNDERS * 3 // 4, (markers, 1))
    return ((rank < carriers) @ (1 << np.arange(_OUTBRED_FOUNDERS))).astype(np.uint16)


def _genotypes(
    samples: int, table: pd.DataFrame, population: str, rng: np.random.Generator
) -> Iterator[tuple[slice, np.ndarray]]:
    """Each haplotype is a mosaic of founders, drawn anew at random and on each chromosome."""
    cross = population == "cross"
    founders = 2 if cross else _OUTBRED_FOUNDERS
    chromosome_starts = np.flatnonzero(~table["chromosome"].duplicated())
    rate = _DRAWS_PER_MORGAN[population] * len(chromosome_starts) / len(table)
    carried = np.zeros((1 if cross else 2, samples), np.uint8)
    all_alleles = np.full(len(table), 0b10, np.uint8) if cross else _founder_alleles(len(table))
    for run in marker_spans((samples, len(table))):
        width = run.stop - run.start
        rows = np.arange(samples) * width
        starts = chromosome_starts[
            (chromosome_starts >= run.start) & (chromosome_starts < run.stop)
        ]
        block = np.zeros((samples, width), np.int8)
        for founder in carried:
            drawn = np.concatenate(
                [
                    rng.integers(block.size, size=rng.poisson(rate * block.size)),
                    (rows[:, None] + starts - run.start).ravel(),
                ]
            )
            edges = np.concatenate([rows, drawn])
            order = edges.argsort(kind="stable")
            source = np.concatenate([founder, rng.integers(founders, size=len(drawn), dtype="u1")])
            lengths = np.diff(edges[order], append=block.size)
            mosaic = np.repeat(source[order], lengths).reshape(block.shape)
            founder[:] = mosaic[:, -1]
            block += (all_alleles[run] >> mosaic).astype(np.int8) & 1
        yield run, block * 2 if cross else block


def _observe(
    block: np.ndarray, missing: float, fractional: bool, rng: np.random.Generator
) -> np.ndarray:
    if fractional:
        doubt = rng.integers(-100, 101, block.shape, np.int16)
        thousandths = 2000 - np.abs(2000 - np.abs(block * np.int16(1000) + doubt))
        block = thousandths.astype(np.float32) / 1000
    # Places are drawn with replacement, so more are drawn than are to be lost.
    lost = rng.integers(block.size, size=rng.poisson(-np.log1p(-missing) * block.size))
    block.reshape(-1)[lost] = calls.gap_value(block.dtype)
    return block


def _plant(
    dosage: np.ndarray, loci: int, heritability: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Effects on centred dosages and on their products, and the genetic values that they give."""
    centred = dosage - dosage.mean(axis=1, keepdims=True)
    terms = np.concatenate([centred[:loci], centred[loci::2] * centred[loci + 1 :: 2]])
    effects = rng.choice([-1, 1], len(terms)) * (0.5 + rng.exponential(0.5, len(terms)))
    for part, variance in (
        (slice(loci), 1 - _INTERACTING_SHARE),
        (slice(loci, None), _INTERACTING_SHARE),
        (slice(None), heritability),
    ):
        effects[part] *= np.sqrt(variance) / ((effects[part] @ terms[part]).std() or np.inf)
    return effects, effects @ terms
