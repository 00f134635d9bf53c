"""Every module of torch.nn, each with an ordinary input."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn, randn

import cct

Call = tuple[nn.Module, tuple[Any, ...]]

PRECISIONS = ("float32", "bfloat16", "autocast")

# These have no forward, or only hand it to other devices and processes.
WITHOUT_A_FORWARD = {
    *("Container", "Module", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList"),
    *("RNNBase", "RNNCellBase", "DataParallel"),
}

_ELEMENTWISE = """CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU
LogSigmoid Mish PReLU RReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh
Tanhshrink Dropout AlphaDropout Flatten"""
_REGRESSIONS = "L1Loss MSELoss SmoothL1Loss HuberLoss"


def _signs(*sizes: int) -> torch.Tensor:
    return torch.randint(0, 2, sizes) * 2 - 1


def _layers_of(dims: int) -> Iterator[Call]:
    def layer(name: str, *args: Any, **options: Any) -> Any:
        return getattr(nn, f"{name}{dims}d")(*args, **options)

    image = (randn(2, 2, *[4] * dims),)
    for name in ("Conv", "ConvTranspose"):
        yield layer(name, 2, 3, 2), image
        yield layer("Lazy" + name, 3, 2), image
    for name in ("BatchNorm", "InstanceNorm"):
        yield layer(name, 2), image
        yield layer("Lazy" + name), image
    for name in ("AvgPool", "MaxPool", "AdaptiveAvgPool", "AdaptiveMaxPool"):
        yield layer(name, 2), image
    for name in ("CircularPad", "ReflectionPad", "ReplicationPad", "ZeroPad"):
        yield layer(name, 1), image
    yield layer("ConstantPad", 1, 0.5), image
    yield layer("LPPool", 2, 2), image
    yield layer("Dropout"), image
    yield layer("MaxUnpool", 2), layer("MaxPool", 2, return_indices=True)(*image)
    if dims > 1:
        yield layer("FractionalMaxPool", 2, output_size=2), image


def _losses() -> Iterator[Call]:
    x, y, classes = randn(3, 4), randn(3, 4), torch.tensor([1, 0, 3])
    for name in _REGRESSIONS.split():
        yield getattr(nn, name)(), (x, y)
    yield nn.BCELoss(), (x.sigmoid(), y.sigmoid())
    yield nn.BCEWithLogitsLoss(), (x, y.sigmoid())
    yield nn.CrossEntropyLoss(), (x, classes)
    yield nn.CrossEntropyLoss(label_smoothing=0.1), (x, classes)
    yield nn.NLLLoss(), (x.log_softmax(1), classes)
    yield nn.NLLLoss2d(), (randn(2, 3, 2, 2).log_softmax(1), torch.randint(3, (2, 2, 2)))
    yield nn.KLDivLoss(reduction="batchmean"), (x.log_softmax(1), y.softmax(1))
    yield nn.PoissonNLLLoss(), (x, y.abs())
    yield nn.GaussianNLLLoss(), (x, y, randn(3, 4).exp())
    yield nn.CosineEmbeddingLoss(), (x, y, _signs(3))
    yield nn.HingeEmbeddingLoss(), (x, _signs(3, 4))
    yield nn.MarginRankingLoss(), (x[0], y[0], _signs(4))
    yield nn.SoftMarginLoss(), (x, _signs(3, 4))
    yield nn.MultiMarginLoss(), (x, classes)
    yield nn.MultiLabelMarginLoss(), (x, torch.tensor([[3, 0, -1, 1]] * 3))
    yield nn.MultiLabelSoftMarginLoss(), (x, (y > 0).long())
    yield nn.TripletMarginLoss(), (x, y, randn(3, 4))
    yield nn.TripletMarginWithDistanceLoss(), (x, y, randn(3, 4))
    lengths = torch.tensor([5, 5]), torch.tensor([2, 2])
    yield nn.CTCLoss(), (randn(5, 2, 4).log_softmax(2), torch.tensor([[1, 2], [3, 1]]), *lengths)
    yield nn.AdaptiveLogSoftmaxWithLoss(4, 5, [2], div_value=2), (x, classes)
    if hasattr(nn, "LinearCrossEntropyLoss"):
        yield nn.LinearCrossEntropyLoss(4, 5), (x, classes)


def _sequence_models() -> Iterator[Call]:
    steps, memory = randn(3, 2, 4), randn(2, 2, 4)
    for name in ("RNN", "GRU", "LSTM"):
        yield getattr(nn, name)(4, 3), (steps,)
        yield getattr(nn, name + "Cell")(4, 3), (steps[0],)
    encoder, decoder = nn.TransformerEncoderLayer(4, 2, 8), nn.TransformerDecoderLayer(4, 2, 8)
    yield nn.MultiheadAttention(4, 2), (steps, memory, memory.clone())
    yield encoder, (steps,)
    yield decoder, (steps, memory)
    yield nn.TransformerEncoder(encoder, 1), (steps,)
    yield nn.TransformerDecoder(decoder, 1), (steps, memory)
    yield nn.Transformer(4, 2, 1, 1, 8), (memory, steps)


def stock_modules() -> Iterator[Call]:
    x, image, tokens = randn(3, 4), randn(2, 4, 4, 4), torch.tensor([[1, 0, 3], [2, 2, 0]])
    for name in _ELEMENTWISE.split():
        yield getattr(nn, name)(), (x,)
    for softmax in (nn.Softmax, nn.Softmin, nn.LogSoftmax):
        yield softmax(1), (x,)
    for layer in (nn.Linear(4, 2), nn.LazyLinear(2), nn.Threshold(0.1, 2), nn.Unflatten(1, (2, 2))):
        yield layer, (x,)
    for norm in (nn.BatchNorm1d, nn.LayerNorm, nn.RMSNorm, nn.SyncBatchNorm):
        yield norm(4), (x,)
    yield nn.Sequential(nn.Linear(4, 2), nn.ReLU()), (x,)
    for of_two in (nn.Bilinear(4, 4, 2), nn.CosineSimilarity(), nn.PairwiseDistance()):
        yield of_two, (x, randn(3, 4))
    for table in (nn.Embedding(4, 2), nn.Embedding(4, 2, padding_idx=0), nn.EmbeddingBag(4, 2)):
        yield table, (tokens,)
    for on_images in (
        *(nn.ChannelShuffle(2), nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.Unfold(2)),
        *(nn.GroupNorm(2, 4), nn.LocalResponseNorm(2), nn.CrossMapLRN2d(3), nn.Softmax2d()),
        *(nn.Upsample(6), nn.UpsamplingBilinear2d(6), nn.UpsamplingNearest2d(6)),
        nn.FeatureAlphaDropout(),
    ):
        yield on_images, (image,)
    yield nn.Fold(3, 2), (randn(1, 8, 4),)
    for dims in (1, 2, 3):
        yield from _layers_of(dims)
    yield from _losses()
    yield from _sequence_models()


def left_out_modules() -> list[str]:
    """Those that the installed PyTorch has, and that have no sample here."""
    kinds = {name for name, kind in vars(nn).items() if isinstance(kind, type)}
    modules = {name for name in kinds if issubclass(getattr(nn, name), nn.Module)}
    sampled = {type(module).__name__ for module, _ in stock_modules()}
    return sorted(modules - sampled - WITHOUT_A_FORWARD)


def check_stock_module(
    module: Any, args: tuple[Any, ...], precision: str, search: bool
) -> cct.Report | None:
    """None if PyTorch itself refuses the call in that precision."""
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    module.to(dtype)
    args = tuple(x.to(dtype).requires_grad_() if x.is_floating_point() else x for x in args)
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "autocast"):
        try:
            module(*args)  # It also gives a lazy module its parameters.
        except RuntimeError:
            return None
        options: dict[str, Any] = {} if search else {"search": False}
        return cct.check(module, args, raise_exception=False, jobs=1, **options)
