"""The training loop, for any kind of model, in one process or in many under torchrun."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from ...errors import TerraDeltaError
from ..runtimes.devices import half_precision
from .curves import History
from .muon import Muon, suits_muon
from .recipe import Recipe

Batch = tuple[Tensor, ...]
MOST_SKIPPED = 20
"""Steps in a row whose gradients may be infinite. Loss scaling alone starts with several."""


class TrainingTask(Protocol):
    """What a network is taught, and how it is examined."""

    batches: Dataset[Batch]
    """Item n depends on the seed and n alone, so a resumed run sees the same data."""

    def loss(self, network: Any, *batch: Tensor) -> Tensor: ...

    def validate(self, network: Any) -> dict[str, float]: ...


class Trainer:
    """A network, its optimisers and its history."""

    def __init__(self, network: nn.Module, task: TrainingTask, recipe: Recipe, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.task, self.recipe, self.device = task, recipe, device
        self.half = half_precision(device)
        self.scaler = torch.GradScaler(device.type, enabled=self.half == torch.float16)
        self.optimizers = _optimizers(network, recipe)
        self._skipped = 0
        self.history: History = []
        self._loss: nn.Module = _Loss(network, task)
        self.rank, self.processes = 0, 1
        if distributed.is_initialized():
            self.rank, self.processes = distributed.get_rank(), distributed.get_world_size()
            self._loss = DistributedDataParallel(self._loss)

    def rounds(self) -> Iterator[None]:
        """Train to the recipe's last step. The first process validates, and pauses each time it has."""
        first, last = int(self.history[-1]["step"]) if self.history else 0, self.recipe.steps
        own = range(first * self.processes + self.rank, last * self.processes, self.processes)
        workers = 0 if self.device.type == "cpu" else torch.get_num_threads()
        batches = DataLoader(self.task.batches, batch_size=None, sampler=own, num_workers=workers)
        losses = []
        with tqdm(batches, initial=first, total=last, unit="step", mininterval=1, disable=self.rank > 0) as bar:
            for step, batch in enumerate(bar, first):
                losses.append(self.learn(batch, step / last, (step + 1) / last))
                if (step + 1) % self.recipe.validate_every == 0 or step + 1 == last:
                    loss = torch.stack(losses).nanmean().item()
                    losses.clear()
                    if self.rank == 0:
                        self.history.append({"step": step + 1, "loss": loss, **self.task.validate(self.network.eval())})
                        bar.set_postfix(loss=loss, f1=self.history[-1]["f1"])
                        yield

    def learn(self, batch: Batch, begun: float, done: float) -> Tensor:
        """One step, which takes the schedule from `begun` to `done`, as shares of its length."""
        if not self.network.training:
            self.network.train()
        share = min(done / self.recipe.warmup, 1) * (1 + math.cos(math.pi * begun)) / 2
        statistics = [buffer.clone() for buffer in self.network.buffers()]
        with torch.autocast(self.device.type, self.half, enabled=self.half is not None):
            loss: Tensor = self._loss(*(on_device(part, self.device) for part in batch))
        self.network.zero_grad()
        self.scaler.scale(loss).backward()
        for optimizer in self.optimizers.values():
            self.scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        if norm.isfinite():
            self._step(self.recipe.learning_rate * share)
        else:
            self._skip(statistics)
        self.scaler.update()
        return loss.detach()

    def _step(self, learning_rate: float) -> None:
        self._skipped = 0
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = learning_rate
            self.scaler.step(optimizer)

    def _skip(self, statistics: list[Tensor]) -> None:
        """Forget a batch that overflowed: its forward pass has already spoilt batch norm's statistics."""
        self._skipped += 1
        if self._skipped > MOST_SKIPPED:
            raise TerraDeltaError("Training diverged; lower the recipe's learning_rate.")
        for buffer, earlier in zip(self.network.buffers(), statistics, strict=True):
            buffer.copy_(earlier)

    def save(self, path: Path, inputs: str) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        partial = path.with_suffix(".partial")
        torch.save(state | {"history": self.history, "recipe": self.recipe.as_table(), "inputs": inputs}, partial)
        partial.replace(path)

    def restore(self, path: Path, inputs: str) -> None:
        """`inputs` stands for the data and the model that the run starts from."""
        try:
            state = torch.load(path, map_location=self.device, weights_only=True)
        except (RuntimeError, EOFError, OSError) as error:
            raise TerraDeltaError("{path} is damaged; delete it to start again.", path=path) from error
        # The card's wording may be corrected between sittings.
        if replace(Recipe(**state["recipe"]), card=self.recipe.card) != self.recipe:
            raise TerraDeltaError(
                "{parent} holds a run of another recipe; choose another --out folder.", parent=path.parent
            )
        if state.get("inputs", inputs) != inputs:
            raise TerraDeltaError(
                "{parent} holds a run on other data, or from another --start; choose another --out folder.",
                parent=path.parent,
            )
        for name, part in self._parts().items():
            if state[name]:  # a scaler that was not needed saves nothing
                part.load_state_dict(state[name])
        self.history = state["history"]

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "scaler": self.scaler, **self.optimizers}


def on_device(tensor: Tensor, device: torch.device) -> Tensor:
    return tensor.to(device, memory_format=torch.channels_last if tensor.ndim == 4 else torch.preserve_format)


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


class _Loss(nn.Module):
    """The loss as a module's forward pass, which is all that DistributedDataParallel follows."""

    def __init__(self, network: nn.Module, task: TrainingTask) -> None:
        super().__init__()
        self.network, self.task = network, task

    def forward(self, *batch: Tensor) -> Tensor:
        return self.task.loss(self.network, *batch)


def _optimizers(network: nn.Module, recipe: Recipe) -> dict[str, torch.optim.Optimizer]:
    matrices: list[nn.Parameter] = []
    kernels: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for weight in network.parameters():
        (matrices if recipe.muon and suits_muon(weight) else kernels if weight.ndim == 4 else others).append(weight)
    groups = [{"params": kernels, "weight_decay": recipe.weight_decay}, {"params": others, "weight_decay": 0.0}]
    adamw = torch.optim.AdamW(groups, fused=True)
    return {"optimizer": adamw, "muon": Muon(matrices, recipe.weight_decay)} if matrices else {"optimizer": adamw}
