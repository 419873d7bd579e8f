from tabiya.structures.book.files import check_atlas_folder as check_atlas_folder  # noqa  # fmt: skip  # forwards
