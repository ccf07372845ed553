"""The model: a learner with the codec of its training file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike
from compolab.core.folders import OnConflict, require_unused_folder
from compolab.core.progress import Progress, silent
from compolab.core.symbols import Pair, Tokens
from compolab.data.codec import Codec
from compolab.data.dataset import Dataset, Pairs
from compolab.data.tokens import splitter
from compolab.evaluation.explanations import Evidence, ExplainedStep, read_examples
from compolab.evaluation.model_folder import read_model_folder, write_model_folder
from compolab.evaluation.model_inputs import input_digests
from compolab.fst import Transducer
from compolab.learners import new_learner
from compolab.learners.abilities import (
    Alternatives,
    FindsRareRows,
    HasAlternatives,
    HasExplanations,
    HasGrammar,
    HasOutputLimit,
    HasTransducer,
)
from compolab.learners.base import Learner
from compolab.learners.inspection import (
    Attention,
    HasAttention,
    HasDecoderStates,
    HasHiddenStates,
    HasLogProbabilities,
    HasUntrainedForm,
    HiddenStates,
    LogProbability,
)

_MOST_ALTERNATIVES = 1000
_STATES = (
    "hidden state at each token. Those come from the networks that read a source token by token."
)

_STEPS = "steps to show. Those come from rules, edits and the OSTIA learners."

_Texts = Iterable[str | Iterable[str]]


class Model:
    """A learner that takes text as well as tokens. The learner's own attributes show through.

    `make_learner` gives an unfitted model, and `train` and `load_model` give fitted ones. A method
    that needs an ability which the learner lacks raises a `CompolabError`, unless it says otherwise.
    """

    def __init__(
        self, learner: Learner[Any], codec: Codec | None = None, folder: Path | None = None
    ) -> None:
        self.learner, self.codec = learner, codec or Codec()
        self._examples: Sequence[Pair] | Path = folder or ()
        """The training rows of a learner that explains, or the folder that has them."""
        self._evidence: Evidence | None = None
        self._input_digests: dict[str, Any] | None = None
        """The digests of the user's files as the fit found them, since they may be edited during it."""

    def __repr__(self) -> str:
        return repr(self.learner)

    def __getattr__(self, name: str) -> Any:
        # A copy is asked for attributes before it has any.
        codec, learner = map(vars(self).get, ("codec", "learner"))
        return getattr(codec if name in Codec.__annotations__ else learner, name)

    def fresh(self, **changes: Any) -> "Model":
        """An unfitted model like this one.

        Parameters
        ----------
        **changes
            The settings that are to differ.

        Returns
        -------
        Model
            A model of the same kind, with the same seed and device.

        Examples
        --------
        >>> make_learner("lookup").fit([("a", "x")]).fresh()
        <lookup, not fitted>
        """
        return Model(self.learner.fresh(**changes))

    def fit(self, train: Pairs, dev: Pairs | None = None, *, progress: Progress = silent) -> Self:
        """Learn from pairs, and forget any earlier fit.

        Parameters
        ----------
        train
            A data set, or pairs of a source and a target, each as tokens or as text with spaces.
        dev
            Pairs that may guide the training, but are not trained on.
        progress
            A function that takes the steps done, all steps and a remark.

        Returns
        -------
        Model
            This model.

        Examples
        --------
        >>> make_learner("lookup").fit([("a b", "x")])
        <lookup, fitted>
        """
        train, dev = Dataset.of(train), None if dev is None else Dataset.of(dev)
        if not train or (dev is not None and not dev):
            raise CompolabError(f"there are no {'dev' if train else 'training'} rows")
        self.codec, self._input_digests = Codec.of(train), input_digests(self.learner)
        self.learner.fit(train, dev, progress=progress)
        self._examples = train.pairs if isinstance(self.learner, HasExplanations) else ()
        self._evidence = None
        return self

    def _as_tokens(self, sources: _Texts) -> list[Tokens]:
        if isinstance(sources, str):
            raise CompolabError(f"predict takes a list of sources: try [{sources!r}]")
        split = splitter(self.codec.reading.source_tokens)
        given = (split(source) if isinstance(source, str) else tuple(source) for source in sources)
        return self.codec.as_trained(given)

    def predict(self, sources: _Texts) -> list[Tokens | None]:
        """The output for each source.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.

        Returns
        -------
        list
            A tuple of tokens for each source, or None where the model has no answer.

        Examples
        --------
        >>> model = make_learner("ostia").fit([("a", "x"), ("a a", "x x"), ("", "")])
        >>> model.predict(["a a a", "b"])
        [('x', 'x', 'x'), None]
        """
        return self.learner.predict(self._as_tokens(sources))

    def alternatives(self, sources: _Texts, count: int) -> list[Alternatives]:
        """The likeliest outputs for each source.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.
        count
            The most outputs for a source, from 1 to 1,000.

        Returns
        -------
        list
            For each source, pairs of an output and its log-probability, the likeliest first.

        Examples
        --------
        >>> model = make_learner("transformer", {"steps": 1, "hidden": 16}).fit([("a b", "x")])
        >>> (first, second), = model.alternatives(["a b"], 2)
        >>> first[1] >= second[1]
        True
        """
        learner, tokenised = self.learner, self._as_tokens(sources)
        if not isinstance(learner, HasAlternatives):
            raise CompolabError(
                f"{learner.kind} gives just one output. Alternatives come from edits, induced-grammar, "
                "and the networks that write sequences."
            )
        if not 1 <= count <= _MOST_ALTERNATIVES:
            raise CompolabError(
                f"alternatives must be from 1 to {_MOST_ALTERNATIVES:,}, not {count}"
            )
        return [
            [(output, float(score)) for output, score in ranked[:count]]
            for ranked in learner.alternatives(tokenised, count)
        ]

    def _learner_with(self, ability: type, what_it_lacks: str) -> Any:
        if not isinstance(self.learner, ability):
            raise CompolabError(f"{self.learner.kind} has no {what_it_lacks}")
        return self.learner

    def _as_pairs(
        self, sources: _Texts, outputs: _Texts | None
    ) -> tuple[list[Tokens], list[Tokens]]:
        """The sources with these outputs, or else with the model's own."""
        read = self._as_tokens(sources)
        if outputs is None:
            return read, [output or () for output in self.learner.predict(read)]
        if isinstance(outputs, str):
            raise CompolabError(f"the outputs must be a list: try [{outputs!r}]")
        split = splitter(self.codec.reading.target_tokens)
        written = [
            split(output) if isinstance(output, str) else tuple(output) for output in outputs
        ]
        if len(written) != len(read):
            raise CompolabError(f"there are {len(written):,} outputs for {len(read):,} sources")
        return read, written

    def _training_rows(self) -> Sequence[Pair]:
        kept = self._examples
        return read_examples(kept) if isinstance(kept, Path) else list(dict.fromkeys(kept))

    def explain(self, sources: _Texts) -> list[list[ExplainedStep]]:
        """The rules, edits or arcs behind each output, with training rows that have them too.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.

        Returns
        -------
        list
            For each source, steps with `read`, `written`, `reason`, `rows` and `examples`.

        Examples
        --------
        >>> model = make_learner("ostia").fit([("a", "x"), ("a a", "x x"), ("", "")])
        >>> (steps,) = model.explain(["a"])
        >>> [(step.read, step.written) for step in steps if step.read]
        [(('a',), ('x',))]
        """
        learner: HasExplanations = self._learner_with(HasExplanations, _STEPS)
        tokenised = self._as_tokens(sources)
        if self._evidence is None:
            rows = self._training_rows()
            steps = learner.explain([source for source, _ in rows])
            is_nested = isinstance(learner, HasGrammar) and learner.as_grammar() is not None
            self._evidence = Evidence(rows, steps, is_nested=is_nested)
        return list(map(self._evidence.explained, tokenised, learner.explain(tokenised)))

    def log_probabilities(self, sources: _Texts, outputs: _Texts) -> list[LogProbability]:
        """The log-probability of each output, given its source.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.
        outputs
            One for each source, as text or tokens.

        Returns
        -------
        list
            For each pair, the `total` and its parts `by_token`. An output that the model cannot write
            has minus infinity.

        Examples
        --------
        >>> model = make_learner("transformer", {"steps": 1, "hidden": 16}).fit([("a b", "x")])
        >>> model.log_probabilities(["a b"], ["unseen"])[0].total
        -inf
        """
        learner: HasLogProbabilities = self._learner_with(HasLogProbabilities, "probabilities")
        return learner.log_probabilities(*self._as_pairs(sources, outputs))

    def hidden_states(self, sources: _Texts) -> list[HiddenStates]:
        """The vector in each layer at each token of each source.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.

        Returns
        -------
        list
            For each source, its `tokens`, and `layers`: an array of (tokens, width) by name.

        Examples
        --------
        >>> model = make_learner("transformer", {"steps": 1, "hidden": 16}).fit([("a b", "x")])
        >>> model.hidden_states(["b a a"])[0].layers["embedding"].shape
        (3, 16)
        """
        learner: HasHiddenStates = self._learner_with(HasHiddenStates, _STATES)
        return learner.hidden_states(self._as_tokens(sources))

    def decoder_states(self, sources: _Texts, outputs: _Texts | None = None) -> list[HiddenStates]:
        """The vector in each of the decoder's layers after each token of each output.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.
        outputs
            One for each source, as text or tokens. Without them, the model's own are used.

        Returns
        -------
        list
            For each output, its `tokens`, and `layers`: an array of (tokens, width) by name.

        Examples
        --------
        >>> model = make_learner("transformer", {"steps": 1, "hidden": 16}).fit([("a b", "x")])
        >>> model.decoder_states(["a b"], ["x x"])[0].layers["decoder 1"].shape
        (2, 16)
        """
        learner: HasDecoderStates = self._learner_with(HasDecoderStates, "decoder")
        return learner.decoder_states(*self._as_pairs(sources, outputs))

    def untrained(self) -> "Model":
        """The network as it was before training, which is the control for a probe.

        Returns
        -------
        Model
            The same network and vocabulary, with the weights that its seed gives.

        Examples
        --------
        >>> model = make_learner("transformer", {"steps": 1, "hidden": 16}).fit([("a b", "x")])
        >>> model.untrained().hidden_states(["a"])[0].tokens
        ('a',)
        """
        self._learner_with(HasHiddenStates, _STATES)
        learner = self._learner_with(HasUntrainedForm, "method untrained, which gives the control")
        return Model(learner.untrained(), self.codec)

    def attention(
        self, sources: _Texts, outputs: _Texts | None = None
    ) -> list[dict[str, Attention]]:
        """The attention weights of every layer, while the model writes each output.

        Parameters
        ----------
        sources
            Texts, which are split as in training, or sequences of tokens.
        outputs
            One for each source, as text or tokens. Without them, the model's own are used.

        Returns
        -------
        list
            For each source, by layer, the tokens at the `queries` and the `keys`, and `weights` as
            (heads, queries, keys).

        Examples
        --------
        >>> model = make_learner("transformer", {"steps": 1, "hidden": 16}).fit([("a b", "x")])
        >>> (layers,) = model.attention(["a b"], ["x"])
        >>> next(iter(layers.values())).keys
        ('<start>', 'a', 'b', '<end>')
        """
        learner: HasAttention = self._learner_with(HasAttention, "attention")
        return learner.attention(*self._as_pairs(sources, outputs))

    def as_transducer(self) -> Transducer | None:
        """The learned function as a machine.

        Returns
        -------
        Transducer or None
            None if the learner makes no machine.

        Examples
        --------
        >>> model = make_learner("ostia").fit([("a", "x"), ("a a", "x x"), ("", "")])
        >>> model.as_transducer().states
        1
        """
        return self.learner.as_transducer() if isinstance(self.learner, HasTransducer) else None

    def output_limit(self, source: Tokens) -> int | None:
        """The length at which the output for a source is cut off.

        Parameters
        ----------
        source
            A tuple of tokens.

        Returns
        -------
        int or None
            None if the learner has no such limit.

        Examples
        --------
        >>> model = make_learner("ostia").fit([("a", "x"), ("a a", "x x"), ("", "")])
        >>> model.output_limit(("a",)) is None
        True
        """
        learner = self.learner
        return learner.output_limit(source) if isinstance(learner, HasOutputLimit) else None

    def rare_rows(self, train: Sequence[Pair]) -> Mapping[int, int]:
        """The training rows that may be mistakes, because they need rules that few others do.

        Parameters
        ----------
        train
            The pairs that the model was fitted on, as tuples of tokens.

        Returns
        -------
        dict
            The number of rare rules by row index, the most doubtful row first. It is empty if the
            learner cannot tell.

        Examples
        --------
        >>> pairs = [(("a",), ("x",))]
        >>> make_learner("lookup").fit(pairs).rare_rows(pairs)
        {}
        """
        return self.learner.rare_rows(train) if isinstance(self.learner, FindsRareRows) else {}

    def count_cut_off(self, sources: Sequence[Tokens], outputs: Sequence[Tokens | None]) -> int:
        """Count the predictions that ran into their `output_limit`.

        Parameters
        ----------
        sources
            Tuples of tokens.
        outputs
            The prediction for each source.

        Returns
        -------
        int
            The number of outputs that are exactly as long as their limit.

        Examples
        --------
        >>> model = make_learner("ostia").fit([("a", "x"), ("a a", "x x"), ("", "")])
        >>> model.count_cut_off([("a",)], model.predict(["a"]))
        0
        """
        return sum(
            output is not None and len(output) == self.output_limit(source)
            for source, output in zip(sources, outputs, strict=True)
        )

    def save(self, folder: PathLike) -> None:
        """Store the fitted model for `load_model`, whole or not at all.

        Parameters
        ----------
        folder
            A new or empty folder.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     make_learner("lookup").fit([("a", "x")]).save(folder)
        ...     Path(folder, "model.json").exists()
        True
        """
        require_unused_folder(folder)
        write_model(self, folder, "refuse")


def write_model(model: Model, folder: PathLike, on_conflict: OnConflict) -> None:
    """Store a fitted model in a folder that may hold other files."""
    rows, digests = model._training_rows(), model._input_digests
    write_model_folder(folder, model.learner, model.codec, rows, digests, on_conflict)


def make_learner(
    kind: str | type,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    threads: int = 1,
) -> Model:
    """Make an unfitted model.

    Parameters
    ----------
    kind
        The name of a learner, your own `file.py:Class`, or that class itself.
    settings
        Values in place of the learner's defaults. `compolab list NAME` shows those.
    seed
        The seed of all the learner's randomness.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    threads
        The number of PyTorch's threads.

    Returns
    -------
    Model
        A model that is ready for `fit`.

    Examples
    --------
    >>> make_learner("lookup").fit([("a b", "x")]).predict(["a b"])
    [('x',)]
    """
    learner = new_learner(kind, settings, seed=seed, device=device, threads=threads)
    learner.settings.refuse_idle(learner.kind)
    return Model(learner)


def load_model(
    folder: PathLike,
    *,
    device: str = "auto",
    beam_size: int | None = None,
    learner: str | type | None = None,
    mixer: str | type | Sequence[str | type] | None = None,
    url: str | None = None,
) -> Model:
    """Load a fitted model. One whose files were damaged or edited is refused.

    Parameters
    ----------
    folder
        The folder that `train` or `Model.save` wrote.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    beam_size
        The width of the beam, in place of the model's own setting.
    learner
        Your own class or its name, if its file has moved, or it or a file that it uses has changed.
    mixer
        The same for your own mixer. For a hybrid, give all its mixers.
    url
        The server of a prompted model that has one. The address in the folder is never used.

    Returns
    -------
    Model
        The model as it was saved.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     make_learner("lookup").fit([("a", "x")]).save(folder)
    ...     load_model(folder).predict(["a"])
    [('x',)]
    """
    overrides = {"beam_size": beam_size, "mixer": mixer, "url": url}
    changes = {name: value for name, value in overrides.items() if value is not None}
    fitted, codec = read_model_folder(Path(folder), learner, changes, device)
    return Model(fitted, codec, Path(folder).absolute())
