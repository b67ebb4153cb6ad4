"""Turns texts into vectors with a local ONNX model. No text leaves this process."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from itertools import product
from pathlib import Path

from django.conf import settings

from memoryportal.core.errors import Unavailable
from memoryportal.operations.models import NO_MODEL

LONGEST_TEXT = 256  # In tokens.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class Embedder:
    """A sentence model whose vector is the mean of its tokens' vectors."""

    def __init__(self, source: str) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ModuleNotFoundError:
            raise Unavailable(
                "Semantic recall needs an extra; install Memory Portal with `pip install '.[semantic]'`."
            ) from None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Requests already run side by side.
        weights, vocabulary = _file(source, _WEIGHTS), _file(source, ["tokenizer.json"])
        try:
            self._session = onnxruntime.InferenceSession(weights, options)
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # Neither library's errors have a base class.
            raise Unavailable(
                f"MEMORYPORTAL_SEMANTIC names {source}, whose files are damaged; fetch them again."
            ) from error
        self._tokenizer.enable_truncation(LONGEST_TEXT)
        self._tokenizer.no_padding()
        with weights.open("rb") as file:
            digest = file_digest(file, "sha256").hexdigest()[:8]
        # With the weights' digest, another model under the same name also counts as a change.
        self.name = f"{Path(source).name if Path(source).is_dir() else source}@{digest}"

    def embed(self, text: str) -> list[float]:
        """One text at a time, since a quantised model's result would depend on the others in its batch."""
        import numpy

        tokens = self._tokenizer.encode(text)
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {each.name: numpy.array([given[each.name]], numpy.int64) for each in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0][0]
        vector = (output.mean(axis=0) if output.ndim == 2 else output).astype(float)
        return list((vector / numpy.linalg.norm(vector)).round(6).tolist())


def embedder() -> Embedder | None:
    """None while semantic recall is off."""
    return _loaded(settings.SEMANTIC_MODEL) if settings.SEMANTIC_MODEL else None


def model_name() -> str:
    """As an operational event gives it."""
    return model.name if (model := embedder()) else NO_MODEL


_loaded = cache(Embedder)


def _file(source: str, names: Sequence[str]) -> Path:
    """From the folder, else from the hub's cache, and only then from the hub."""
    from huggingface_hub import hf_hub_download

    if Path(source).is_dir():
        for path in filter(Path.is_file, (Path(source, name) for name in names)):
            return path
    else:
        for only_cached, name in product((True, False), names):
            with suppress(Exception):  # The hub's errors come from three libraries.
                return Path(hf_hub_download(source, name, local_files_only=only_cached))
    raise Unavailable(
        f"MEMORYPORTAL_SEMANTIC names {source}, where no {names[-1]} was found; "
        "check the name and the network, or name a folder."
    )
