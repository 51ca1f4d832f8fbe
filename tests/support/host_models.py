"""Run by the host's Python: stand-in weights in ComfyUI's own SVD, RIFE and FILM, and its results.

python host_models.py COMFYUI FOLDER [full]
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from standin import standin

sys.path.insert(0, sys.argv[1])
from comfy.cli_args import args

args.cpu = True
from comfy import clip_model, clip_vision, model_detection, ops  # noqa: E402
from comfy.ldm.models.autoencoder import AutoencodingEngine  # noqa: E402
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel  # noqa: E402
from comfy.supported_models import SVD_img2vid  # noqa: E402

FOLDER, FULL = Path(sys.argv[2]), "full" in sys.argv[3:]
CLIP = SVD_img2vid.clip_vision_prefix


def filled(shapes, gains=None):
    return {
        key: torch.from_numpy(standin({key: shape}, gains)[key]).half()
        for key, shape in shapes.items()
    }


def shapes_of(module, prefix):
    return {prefix + key: x.shape for key, x in module.state_dict().items()}


def under(weights, prefix):
    return {key.removeprefix(prefix): x for key, x in weights.items() if key.startswith(prefix)}


def unet():
    widths, attended = ((1, 2, 4, 4), 3) if FULL else ((1, 2, 2), 2)
    plain = len(widths) - attended
    return UNetModel(
        image_size=32,
        in_channels=8,
        out_channels=4,
        model_channels=320 if FULL else 64,
        channel_mult=widths,
        num_res_blocks=[2] * len(widths),
        transformer_depth=[1] * 2 * attended + [0] * 2 * plain,
        transformer_depth_output=[1] * 3 * attended + [0] * 3 * plain,
        transformer_depth_middle=1,
        num_classes="sequential",
        adm_in_channels=768,
        context_dim=1024,
        num_head_channels=64,
        use_spatial_transformer=True,
        use_linear_in_transformer=True,
        use_temporal_resblock=True,
        use_temporal_attention=True,
        extra_ff_mix_layer=True,
        use_spatial_context=True,
        merge_strategy="learned_with_images",
        video_kernel_size=[3, 1, 1],
        legacy=False,
    )


def vae():
    encoder = {
        "double_z": True,
        "z_channels": 4,
        "resolution": 256,
        "in_channels": 3,
        "out_ch": 3,
        "num_res_blocks": 2,
        "attn_resolutions": [],
    }
    encoder |= {"ch": 128, "ch_mult": [1, 2, 4, 4]} if FULL else {"ch": 32, "ch_mult": [1, 1, 2, 2]}
    return AutoencodingEngine(
        regularizer_config={"target": "comfy.ldm.models.autoencoder.DiagonalGaussianRegularizer"},
        encoder_config={
            "target": "comfy.ldm.modules.diffusionmodules.model.Encoder",
            "params": encoder,
        },
        decoder_config={
            "target": "comfy.ldm.modules.temporal_ae.VideoDecoder",
            "params": encoder | {"video_kernel_size": [3, 1, 1]},
        },
    )


def open_clip_shapes(width, layers):
    shapes = {
        "class_embedding": [width],
        "positional_embedding": [257, width],
        "proj": [width, 1024],
        "conv1.weight": [width, 3, 14, 14],
    }
    block = {
        "ln_1.": [width],
        "ln_2.": [width],
        "attn.in_proj_": [3 * width, width],
        "attn.out_proj.": [width, width],
    }
    block |= {"mlp.c_fc.": [4 * width, width], "mlp.c_proj.": [width, 4 * width]}
    parts = {
        f"transformer.resblocks.{i}.{name}": shape
        for i in range(layers)
        for name, shape in block.items()
    }
    for name, shape in (parts | {"ln_pre.": [width], "ln_post.": [width]}).items():
        shapes |= {f"{name}weight": shape, f"{name}bias": shape[:1]}
    return {CLIP + key: shape for key, shape in shapes.items()}


@torch.no_grad()
def write_svd():
    denoiser, coder, (width, layers) = unet(), vae(), (1280, 32) if FULL else (160, 2)
    shapes = shapes_of(denoiser, "model.diffusion_model.") | shapes_of(coder, "first_stage_model.")
    weights = filled(
        shapes
        | open_clip_shapes(width, layers)
        | {"conditioner.embedders.3.encoder.quant_conv.bias": [8]}
    )
    save_file(weights, FOLDER / "svd.safetensors")
    if FULL:
        assert isinstance(
            model_detection.model_config_from_unet(weights, "model.diffusion_model."), SVD_img2vid
        )
        return
    denoiser.load_state_dict(under(weights, "model.diffusion_model."))
    coder.load_state_dict(under(weights, "first_stage_model."))
    config = {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "hidden_act": "gelu",
    }
    config |= {
        "image_size": 224,
        "patch_size": 14,
        "num_channels": 3,
        "projection_dim": 1024,
        "model_type": "clip_vision_model",
    }
    seer = clip_model.CLIPVisionModelProjection(config, torch.float32, "cpu", ops.manual_cast)
    converted = clip_vision.convert_to_transformers(dict(weights), CLIP)
    seer.load_state_dict(
        {key: x for key, x in converted.items() if key.startswith(("vision_", "visual_"))}
    )

    torch.manual_seed(0)
    seen = {
        "x": torch.randn(3, 8, 8, 16),
        "context": torch.randn(1, 1, 1024),
        "ids": torch.randn(1, 768),
    }
    seen |= {"picture": torch.rand(1, 3, 224, 224), "latents": torch.randn(3, 4, 4, 6)}
    context, ids = seen["context"].expand(3, -1, -1), seen["ids"].expand(3, -1)
    seen["v"] = denoiser(
        seen["x"], torch.full((3,), 0.7), context, ids, num_video_frames=3, transformer_options={}
    )
    seen["moments"], seen["decoded"] = (
        coder.encoder(seen["picture"][..., :32, :48]),
        coder.decoder(seen["latents"]),
    )
    seen["embedding"] = seer(pixel_values=seen["picture"])[2]
    save_file({key: x.contiguous() for key, x in seen.items()}, FOLDER / "expected.safetensors")


def write_interpolators():
    """With all-zero flow, RIFE is a cross-fade at one half."""
    from comfy_extras.frame_interpolation_models.film_net import FILMNet
    from comfy_extras.frame_interpolation_models.ifnet import IFNet

    save_file(
        filled(shapes_of(IFNet(channels=(16,) * 5), ""), {"lastconv": 0}),
        FOLDER / "rife.safetensors",
    )
    save_file(filled(shapes_of(FILMNet(), "")), FOLDER / "film.safetensors")


write_svd()
if not FULL and Path(sys.argv[1], "comfy_extras/frame_interpolation_models").exists():
    write_interpolators()
