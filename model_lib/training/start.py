"""The network that a run starts from."""

from dataclasses import replace
from pathlib import Path

from tokenizers import Tokenizer

from model_lib.config import ModelConfig
from model_lib.folder import describe
from model_lib.networks.base import Network
from model_lib.networks.pretrained import load_transformer, load_word_vectors
from model_lib.networks.storage import build_network, load_network
from model_lib.text.words import find_words
from model_lib.training.data import TrainingData
from model_lib.training.options import TrainingOptions
from schemas.errors import UserError


def starting_point(options: TrainingOptions, data: TrainingData) -> tuple[Network, Tokenizer]:
    """The new model has the styles that it is trained on: heads that are left out would no longer fit its encoder."""
    untuned: dict[str, dict[str, float]] = {style: {} for style in data.dev}
    queries = options.queries or ("paper" if options.as_published else "brief")
    if options.init_from:
        info = describe(options.init_from)
        if info.architecture == "dual-mrc":
            queries = options.queries or info.config.queries
        config = replace(info.config, architecture=options.architecture, thresholds=untuned, queries=queries)
        config = replace(config, joint_confidence=not config.as_published)
        network, old = build_network(config, options.dropout), load_network(info)
        if options.average_with:
            _average_into(old, load_network(describe(options.average_with)))
        network.encoder.load_state_dict(old.encoder.state_dict())
        if info.architecture == options.architecture:
            for style in set(config.styles) & set(info.styles):
                network.heads[style].load_state_dict(old.heads[style].state_dict())
        tokenizer = info.tokenizer()
    else:
        if Path(options.encoder).is_file():
            words = (form for part in data.train for form in find_words(part.texts).forms)
            encoder = load_word_vectors(Path(options.encoder), words)
        else:
            encoder = load_transformer(options.encoder)
        config = ModelConfig(
            options.architecture,
            encoder.config,
            untuned,
            as_published=options.as_published,
            head_width=options.head_width,
            closing_token=options.closing_token,
            joint_confidence=not options.as_published,
            queries=queries,
        )
        network, tokenizer = build_network(config, options.dropout), encoder.tokenizer
        network.encoder.load_state_dict(network.encoder.state_dict() | encoder.weights)
    if config.architecture == "dual-mrc" and config.encoder.kind != "bert":
        raise UserError("Dual-MRC needs a transformer for its encoder, not word vectors.")
    return network, tokenizer


def _average_into(network: Network, other: Network) -> None:
    ours, theirs = network.state_dict(), other.state_dict()
    if {name: weight.shape for name, weight in ours.items()} != {name: weight.shape for name, weight in theirs.items()}:
        raise UserError("--average_with needs a model of the same architecture, size and styles as --init_from.")
    network.load_state_dict({name: (weight + theirs[name]) / 2 for name, weight in ours.items()})
