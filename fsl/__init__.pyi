from .episodes.task import Task as Task
from .errors import FslError as FslError
from .labelling.image import ImageLabeller as ImageLabeller
from .labelling.table import TableLabeller as TableLabeller
from .training.module import FewShotModule as FewShotModule

__version__: str
