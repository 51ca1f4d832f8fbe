"""Small stand-ins for the published models, in the files that users would have."""

import json

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from safetensors.torch import save_file

from .golden import manifest, weights


def write_svd(folder, parts):
    """A diffusers folder, from each network's configuration and weights."""
    for name, (config, tensors) in parts.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "config.json").write_text(json.dumps(config))
        save_file(tensors, folder / name / "model.safetensors")


def write_fcvg(folder, width=32):
    from diffusers import AutoencoderKLTemporalDecoder, UNetSpatioTemporalConditionModel
    from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection

    from inbetween.fcvg.diffusion.controlnext import ControlNeXt
    from inbetween.fcvg.diffusion.models import is_tuned

    unet = {
        "down_block_types": ["CrossAttnDownBlockSpatioTemporal", "DownBlockSpatioTemporal"],
        "up_block_types": ["UpBlockSpatioTemporal", "CrossAttnUpBlockSpatioTemporal"],
        "block_out_channels": [width, width],
        "num_attention_heads": [1, 1],
        "layers_per_block": 1,
        "cross_attention_dim": 16,
    }
    vae = {"down_block_types": ["DownEncoderBlock2D"] * 4, "block_out_channels": [32] * 4}
    clip = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "projection_dim": 16,
    }
    torch.manual_seed(0)
    parts = {
        "unet": (unet, UNetSpatioTemporalConditionModel(**unet).state_dict()),
        "vae": (vae, AutoencoderKLTemporalDecoder(**vae).state_dict()),
        "image_encoder": (
            clip,
            CLIPVisionModelWithProjection(CLIPVisionConfig(**clip)).state_dict(),
        ),
    }
    write_svd(folder / "svd", parts)
    tuned = {key: 1.5 * x for key, x in parts["unet"][1].items() if is_tuned(key)}
    save_file(tuned, folder / "unet.safetensors")
    save_file(ControlNeXt(4, width).state_dict(), folder / "controlnext.safetensors")


def write_gluestick(folder, about):
    """As released: a training checkpoint with more than the matcher in it."""
    matcher = {f"matcher.{key}": x for key, x in weights(about["matcher"]).items()}
    assert matcher.keys() == manifest("gluestick_checkpoint_model.json").keys()
    saved = {
        "model": matcher | {"extractor.x": torch.ones(1)},
        "epoch": 3,
        "eval": {"loss": np.float64(0.5), "recall": np.ones(3)},
    }
    torch.save(saved, folder / "checkpoint_GlueStick_MD.tar")
    torch.save(weights(about["superpoint"]), folder / "superpoint_v1.pth")
    return folder / "checkpoint_GlueStick_MD.tar", folder / "superpoint_v1.pth"


def write_graph(path, shape, outputs):
    """A network that gives these outputs for a picture with a bright spot, and else zeros."""
    nodes = [
        helper.make_node("ReduceMax", ["picture"], ["brightest"], keepdims=0),
        helper.make_node("Greater", ["brightest", "threshold"], ["bright"]),
        helper.make_node("Cast", ["bright"], ["gate"], to=TensorProto.FLOAT),
        *(helper.make_node("Mul", [f"fixed{i}", "gate"], [f"out{i}"]) for i in range(len(outputs))),
    ]
    threshold = np.float32(200 if len(outputs) == 1 else -9)
    graph = helper.make_graph(
        nodes,
        "stand-in",
        [helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, *shape])],
        [
            helper.make_tensor_value_info(f"out{i}", TensorProto.FLOAT, x.shape)
            for i, x in enumerate(outputs)
        ],
        [
            numpy_helper.from_array(threshold, "threshold"),
            *(numpy_helper.from_array(x, f"fixed{i}") for i, x in enumerate(outputs)),
        ],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )


def write_dwpose(folder):
    from .golden import Golden

    golden = Golden("dwpose")
    write_graph(folder / "yolox_l.onnx", (3, 640, 640), [golden["detector_output"]])
    write_graph(
        folder / "dw-ll_ucoco_384.onnx",
        (3, 384, 288),
        [golden["simcc_x"][:1], golden["simcc_y"][:1]],
    )
