"""`ps_roi_pool` leaves out the image's last row and column, and its backward includes them."""

import torch
from torchvision.ops import ps_roi_pool

image = torch.arange(16.0).reshape(1, 1, 4, 4).requires_grad_()
whole_image = torch.tensor([[0.0, 0, 0, 4, 4]])
pooled = ps_roi_pool(image, whole_image, output_size=1)
(grad,) = torch.autograd.grad(pooled, image)
# Pooling is linear, so the gradient holds the weight of each pixel in the result.
got, want = pooled.item(), (grad * image).sum().item()
assert abs(got - want) < 1e-4, f"the forward gives {got}, and the backward's weights give {want}"
