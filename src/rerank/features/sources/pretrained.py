"""A pretrained transformer from Hugging Face, as a source of vectors for words in context."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rerank.devices import device_of
from rerank.errors import RerankError, needs_extra
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.vectors import to_bytes
from rerank.kernels import Array

_LONGEST_WINDOW = 256
_MOST_PIECES, _LONGEST_FORM = 12, 100
_BATCH = 1024


class _Window(NamedTuple):
    pieces: list[int]
    words: list[int]  # for each piece, its word among all words


def has_bfloat16() -> bool:
    """It is twice as fast where the processor has it, and far slower where it has not."""
    return torch.cpu._is_avx512_bf16_supported()


def _open(kind: str, name: str, revision: str | None, **options: Any) -> Any:
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise RerankError(f"{name}: cannot load the encoder: no such folder")
    with needs_extra("encoders", f"the encoder {name}"):
        import transformers
    logs = transformers.utils.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    # The unused layers would each be reported.
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(
            name, revision=revision, trust_remote_code=False, **options
        )
    except Exception as error:  # the hub, the file readers and each architecture have their own
        cause = str(error).strip().partition("\n")[0]
        raise RerankError(f"{name}: cannot load the encoder: {cause}") from None
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()


class Pretrained:
    """A word's vector is the mean over its pieces and over the middle layers, standardised."""

    def __init__(self, settings: Settings, device: str | None = None) -> None:
        name, revision = settings["name"], settings["revision"]
        self.settings = settings
        self._first, last = settings["layers"]
        self._tokenizer = _open("AutoTokenizer", name, revision)
        options = {"use_safetensors": True, "num_hidden_layers": last, "dtype": torch.float32}
        with torch.random.fork_rng([]):
            self.model = _open("AutoModel", name, revision, **options).requires_grad_(False)
        if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
            raise RerankError(f"{name}: cannot load the encoder: it has no tokenizer")
        digest = hashlib.sha256()
        for weight in nn.ModuleList(
            [self.model.get_input_embeddings(), self.layers()]
        ).parameters():
            digest.update(weight.flatten()[:: 1 + weight.numel() // 1000].numpy().tobytes())
        self.fingerprint = digest.hexdigest()
        if settings.get("fingerprint", self.fingerprint) != self.fingerprint:
            raise RerankError(f"{name}: not the encoder that the model was trained with")
        self.model.to(device or device_of(settings))
        probe = self._tokenizer("a", return_special_tokens_mask=True)
        inside = np.flatnonzero(np.equal(probe["special_tokens_mask"], 0))
        self._before, self._after = (
            probe["input_ids"][: inside[0]],
            probe["input_ids"][inside[-1] + 1 :],
        )
        # Some encoders count their positions from 2.
        positions = getattr(self.model.config, "max_position_embeddings", _LONGEST_WINDOW) - 2
        self._room = min(positions, _LONGEST_WINDOW) - len(self._before + self._after)

    def layers(self) -> nn.Module:
        """Those whose outputs are averaged."""
        for module in self.model.modules():
            if isinstance(module, nn.ModuleList) and len(module) == self.settings["layers"][1]:
                return module[self._first - 1 :]
        return self.model

    def _windows(self, sentences: Sequence[Sequence[str]]) -> Iterator[_Window]:
        """A long sentence is read in windows that overlap by half."""
        forms = list({form: None for sentence in sentences for form in sentence})
        # The space tells a byte-level tokenizer that a word starts.
        spaced = [" " + form[:_LONGEST_FORM] for form in forms]
        found = self._tokenizer(spaced, add_special_tokens=False, split_special_tokens=True)
        unknown = [self._tokenizer.unk_token_id or 0]
        split = {
            form: own[:_MOST_PIECES] or unknown for form, own in zip(forms, found["input_ids"])
        }
        done, step = 0, max(self._room // 2, 1)
        for sentence in sentences:
            pieces = [piece for form in sentence for piece in split[form]]
            words = [word for word, form in enumerate(sentence, done) for _ in split[form]]
            for start in range(0, max(len(pieces) - self._room, 0) + step, step):
                yield _Window(pieces[start : start + self._room], words[start : start + self._room])
            done += len(sentence)

    def _read(self, windows: list[_Window], words: int) -> tuple[Tensor, Tensor]:
        """The state of each piece and its word, which is `words` for padding."""
        lengths = torch.tensor([len(self._before + w.pieces + self._after) for w in windows])
        width = int(lengths.max())
        pieces = torch.full((len(windows), width), self._tokenizer.pad_token_id or 0)
        owners = torch.full_like(pieces, words)
        for row, window in enumerate(windows):
            pieces[row, : lengths[row]] = torch.tensor(self._before + window.pieces + self._after)
            owners[row, len(self._before) :][: len(window.words)] = torch.tensor(window.words)
        mask = (torch.arange(width) < lengths[:, None]).long()
        pieces, mask = pieces.to(self.model.device), mask.to(self.model.device)
        output = self.model(input_ids=pieces, attention_mask=mask, output_hidden_states=True)
        states = torch.stack(output.hidden_states[self._first :]).float().mean(0)
        return states.flatten(0, 1).cpu(), owners.flatten()

    def states(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """[word, dimension], nearly all from -1 to 1."""
        words = sum(map(len, sentences))
        windows = sorted(self._windows(sentences), key=lambda window: -len(window.pieces))
        sums, counts = torch.zeros(words + 1, self.settings["size"]), torch.zeros(words + 1)
        start = 0
        while start < len(windows):
            end = start + max(1, _BATCH // (len(windows[start].pieces) + 2))
            states, owners = self._read(windows[start:end], words)
            sums.index_add_(0, owners, states)
            counts.index_add_(0, owners, torch.ones(len(owners)))
            start = end
        mean, spread = (torch.tensor(self.settings[name]) for name in ("mean", "spread"))
        return (sums[:-1] / counts[:-1, None] - mean) / (4 * spread)

    def vectors(self, sentences: Sequence[Sequence[str]], rough: bool) -> Array:
        """`rough` ones are quicker, but depend a little on the other sentences."""
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, rough and has_bfloat16()):
            return to_bytes(self.states(sentences).numpy())


def _revision(name: str) -> str:
    """Of a hub's model whose configuration was just loaded: the cache files it under that name."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(name, "config.json", local_files_only=True)).parent.name


def choose_encoder(name: str, sample: Sequence[Sequence[str]]) -> Parameters:
    """Pin an encoder to its revision, and measure its states on some sentences."""
    is_folder = Path(name).is_dir()
    name = str(Path(name).resolve()) if is_folder else name
    config = _open("AutoConfig", name, None)
    if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
        raise RerankError(f"{name}: not a text encoder, but a {config.model_type} model")
    depth = config.num_hidden_layers
    settings = {
        "name": name,
        "revision": None if is_folder else _revision(name),
        # Syntax is richest in the middle, and the layers above need not run.
        "layers": [max(round(depth * share), 1) for share in (5 / 12, 9 / 12)],
        "size": config.hidden_size,
    }
    encoder = Pretrained(settings | {"mean": 0.0, "spread": 0.25})
    states = encoder.states(sample)
    measures = {"mean": states.mean(0), "spread": states.std(0, correction=0) + 1e-3}
    settings |= {name: values.tolist() for name, values in measures.items()}
    return Parameters(settings | {"fingerprint": encoder.fingerprint}, {})
