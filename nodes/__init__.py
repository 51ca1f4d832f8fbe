"""The ComfyUI nodes. They only translate: the work is done by the other packages."""

from .conditions import ConditionInterpolator
from .draft import Draft
from .examples import ExampleKeys, ExampleVideo
from .frames import IAMVFI
from .host import ComfyExtension, register_folders
from .keys import Keys
from .loader import FCVGLoader
from .matching import LineMatcher, PoseExtractor
from .pins import PinList
from .sampler import FCVGSampler
from .timing import TimingChart
from .video import RetimeVideo
from .viewer import MCMViewer

NODES = [
    Keys,
    ExampleKeys,
    ExampleVideo,
    TimingChart,
    PinList,
    LineMatcher,
    PoseExtractor,
    ConditionInterpolator,
    Draft,
    FCVGLoader,
    FCVGSampler,
    IAMVFI,
    RetimeVideo,
    MCMViewer,
]


class InbetweenExtension(ComfyExtension):
    async def get_node_list(self) -> list[type]:
        register_folders()
        return list(NODES)
