"""Turn columns of numbers, categories and text into the rows of numbers that methods compare."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustering.arrays import sample_rows
from vision.tables.columns import Column

MAX_FEATURE_CELLS = 100_000_000

_MAX_CATEGORIES = 100  # rarer ones count as one
_TOPICS = 100
# Words of two letters or more; Chinese and Japanese have no spaces, so there every pair of signs.
_TOKEN = r"(?=([\u3040-\u9fff]{2}|(?<![^\W\u3040-\u9fff])[^\W\d\u3040-\u9fff]{2,}))"
_SAME_UNIT = 10  # columns whose spreads differ by less are taken to share a unit
_MANY_COLUMNS = 20
_PROBE_ROWS = 1000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Categories:
    name: str
    values: list[str]
    codes: NDArray[Any]


@dataclass(frozen=True)
class Words:
    terms: NDArray[Any]
    weights: Any  # sparse TF-IDF rows


class Features:
    """The chosen columns, scaled. A category or a text counts about as much as one number."""

    def __init__(self, columns: Sequence[Column], scale: str) -> None:
        self.n_rows = len(columns[0].values)
        numeric = [column for column in columns if column.kind == "number"]
        self.number_names = [column.name for column in numeric]
        self.numbers = np.array([column.values for column in numeric]).reshape(-1, self.n_rows).T
        self.filled = self._fill_gaps()
        self.categories = [_encode(column) for column in columns if column.kind == "category"]
        texts = [column.values.tolist() for column in columns if column.kind == "text"]
        self.words = (
            _weigh_words([" ".join(row) for row in zip(*texts, strict=True)]) if texts else None
        )
        self.scale = self._usual_scale() if scale == "auto" else scale

    @property
    def is_numeric(self) -> bool:
        return not self.categories and not self.words

    @cached_property
    def spreads(self) -> NDArray[Any]:
        """Each number's standard deviation."""
        return np.array([column.std() for column in self.numbers.T])

    @cached_property
    def points(self) -> NDArray[Any]:
        """Scaled numbers, the topics of the text, and a column of 0 and 1 for each category."""
        width = self._continuous.shape[1] + sum(len(column.values) for column in self.categories)
        if self.n_rows * width > MAX_FEATURE_CELLS:
            raise ValueError(
                f"its columns and categories make more than {MAX_FEATURE_CELLS:,} numbers; "
                "--ignore some columns"
            )
        flags = [c.codes[:, None] == np.arange(len(c.values)) for c in self.categories]
        return np.ascontiguousarray(
            np.hstack([self._continuous, *flags]) if flags else self._continuous
        )

    def with_codes(self) -> tuple[NDArray[Any], list[int]]:
        """Return rows with one column of codes for each category, and those columns' places."""
        rows = np.column_stack([self._continuous, *(column.codes for column in self.categories)])
        return rows, list(range(self._continuous.shape[1], rows.shape[1]))

    def documents(self) -> Any:
        """Return sparse TF-IDF rows if text is all there is, and else `points`."""
        only_text = self.words and not self.number_names and not self.categories
        return self.words.weights if self.words and only_text else self.points

    @cached_property
    def _continuous(self) -> NDArray[Any]:
        scaled = _scaled(self.numbers, self.scale)
        return np.hstack([scaled, _topics(self.words.weights)]) if self.words else scaled

    def _fill_gaps(self) -> int:
        gaps = np.isnan(self.numbers)
        for at in np.flatnonzero(gaps.any(axis=0)):
            self.numbers[gaps[:, at], at] = np.nanmedian(self.numbers[:, at])
        if count := int(gaps.sum()):
            logger.warning("gaps filled with their column's median: %d", count)
        return count

    def _usual_scale(self) -> str:
        varies = np.ptp(self.numbers, axis=0) > 0
        # Among many columns, such as pixels, those that are mostly blank say nothing of the unit.
        probe = self.numbers[sample_rows(self.n_rows, _PROBE_ROWS)]
        is_busy = np.ptp(np.quantile(probe, [0.25, 0.75], axis=0), axis=0) > 0
        spreads = self.spreads[is_busy if is_busy.sum() >= _MANY_COLUMNS else varies]
        if not len(spreads) or (self.is_numeric and spreads.max() < _SAME_UNIT * spreads.min()):
            return "none"
        return "standard"


def _scaled(numbers: NDArray[Any], scale: str) -> NDArray[Any]:
    if scale == "none":
        return numbers
    ranges = np.ptp(numbers, axis=0)
    if scale == "range":
        return (numbers - numbers.min(axis=0)) / np.where(ranges, ranges, 1)
    offsets = numbers - numbers.mean(axis=0)
    spreads = np.abs(offsets).mean(axis=0) if scale == "mad" else offsets.std(axis=0)
    return offsets / np.where(ranges, spreads, np.inf)


def _encode(column: Column) -> Categories:
    cells = column.values.tolist()
    keys = [cell.casefold() for cell in cells]
    counts, spellings = Counter(keys), dict(zip(reversed(keys), reversed(cells), strict=True))
    codes = {key: code for code, (key, _) in enumerate(counts.most_common(_MAX_CATEGORIES))}
    values = [spellings[key] for key in codes] + ["(other)"] * (len(counts) > len(codes))
    return Categories(column.name, values, np.array([codes.get(key, len(codes)) for key in keys]))


def _weigh_words(texts: list[str]) -> Words | None:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        token_pattern=_TOKEN,
        stop_words="english",
        sublinear_tf=True,
        min_df=2 if len(texts) > 50 else 1,
        max_features=50_000,
    )
    try:
        weights = vectorizer.fit_transform(texts)
    except ValueError:
        raise ValueError("its text has no words that rows share; --ignore that column") from None
    return Words(vectorizer.get_feature_names_out(), weights)


def _topics(weights: Any) -> NDArray[Any]:
    """Latent semantic analysis, with rows of unit length so that distance follows the cosine."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    count = min(_TOPICS, max(2, weights.shape[0] // 10), *weights.shape)
    rows, strengths, _ = randomized_svd(weights, count, random_state=0)
    return normalize(rows * strengths)
