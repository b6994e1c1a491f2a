"""One copy of the module, and how it maps onto the flat parameters that Rust keeps."""

import torch
from torch import Tensor, nn


class Learner:
    def __init__(self, module: nn.Module) -> None:
        self.module = module
        saved = module.state_dict(keep_vars=True)
        # A tensor that is tied to another is there once.
        own = dict(module.named_parameters()) | dict(module.named_buffers())
        state = {name: own[name] for name in saved if name in own}
        self.state = {name: value for name, value in state.items() if value.is_floating_point()}
        self._counters = [(t, t.clone()) for name, t in state.items() if name not in self.state]

        def rank(name: str) -> int:
            tensor = self.state[name]
            return int(tensor.requires_grad) if isinstance(tensor, nn.Parameter) else 2

        self.names = sorted(self.state, key=rank)
        self.trained = [self.state[name] for name in self.names if rank(name) == 1]
        first = sum(self.state[name].numel() for name in self.names if rank(name) == 0)
        self.span = slice(first, first + sum(tensor.numel() for tensor in self.trained))
        self.movable = {
            name: value for name, value in state.items() if name not in self.state or rank(name)
        }
        self._tensors = [self.state[name] for name in self.names]

    @staticmethod
    def shaped(flat: Tensor, like: list[Tensor]) -> list[Tensor]:
        parts = torch.split(flat, [tensor.numel() for tensor in like])
        return [part.view(tensor.shape) for part, tensor in zip(parts, like, strict=True)]

    @torch.no_grad()
    def load(self, flat: Tensor) -> None:
        for name, part in zip(self.names, self.shaped(flat, self._tensors), strict=True):
            # A mean of changes can take a variance below zero.
            self.state[name].copy_(part.clamp(min=0) if name.endswith("running_var") else part)
        for counter, first in self._counters:
            counter.copy_(first)

    @torch.no_grad()
    def flat(self) -> Tensor:
        return torch.cat([tensor.reshape(-1) for tensor in self._tensors]).float()
