from tabiya.cli.options import Output as Output  # fmt: skip  # forwards
from tabiya.cli.options import OutputFolder as OutputFolder  # fmt: skip  # forwards
from tabiya.cli.options import UpdatedFile as Store  # fmt: skip  # forwards
from tabiya.cli.options import folder_option as folder_option  # fmt: skip  # forwards
from tabiya.cli.options import output_option as output_option  # fmt: skip  # forwards
