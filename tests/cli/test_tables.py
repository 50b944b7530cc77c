"""Tables in a terminal."""

from deadpan.cli.tables import print_table


def test_cells_are_aligned_plain_text(capsys):
    print_table(("Text", "Rows"), [("[bold]a[/bold] :smile:", 1200), ("\x1b[2J", 3), ("皮肉", 4)], right_aligned=[1])
    assert capsys.readouterr().out.splitlines() == [
        "Text                     Rows",
        "[bold]a[/bold] :smile:  1,200",
        "\\x1b[2J                     3",
        "皮肉                        4",
    ]


def test_long_row_is_not_wrapped_in_a_pipe(capsys):
    print_table(("Text",), [("word " * 100,)])
    assert len(capsys.readouterr().out.splitlines()) == 2
