"""Running commands on synthetic files."""

from typer.testing import CliRunner

from survsel.cli import app

SELECT = "select x.csv c.csv --time months --event dead --repeats 1 --jobs 1"


def run(command, *more, status=0):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def save(genes, clinical, suffix=""):
    genes.T.to_csv(f"x{suffix}.csv")
    clinical.to_csv(f"c{suffix}.csv")
