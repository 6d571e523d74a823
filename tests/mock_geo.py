"""Mock GEO series matrices, with synthetic expression, and a loopback server for them.

    files = mock_series(test_data, ["GSE26549"], n_genes=500)
    with MockGeo(files) as geo:
        download_cohorts(tmp_path, cohorts=["opl"], base_url=geo.url)

`mock_cohorts` does both. Titles say "Synthetic", so the folders load as stand-ins.
"""

import gzip
import os
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import numpy as np
import pandas as pd

from survsel.papers.download import SERIES, download_cohorts, series_url

FULL_SIZE = {"GSE26549": 33_297, "GSE20194": 22_283, "GSE20271": 22_283, "GSE32646": 54_613}


def series_matrix(accession, characteristics, values, probes, fields=None, title="Synthetic series"):
    """A gzipped series matrix, from each sample's `characteristics` and `values` (probes x samples)."""

    def line(name, cells):
        return "\t".join([name, *(f'"{cell}"' for cell in cells)])

    samples, rows = list(characteristics), list(characteristics.values())
    lines = [
        line("!Series_title", [title]),
        line("!Series_geo_accession", [accession]),
        "",
        line("!Sample_title", [f"Biopsy {at}" for at in range(len(samples))]),
        line("!Sample_geo_accession", samples),
        *(
            line("!Sample_characteristics_ch1", [cells[at] if at < len(cells) else "" for cells in rows])
            for at in range(max(map(len, rows)))
        ),
        *(line(f"!Sample_{name}", cells) for name, cells in (fields or {}).items()),
        "!series_matrix_table_begin",
        line('"ID_REF"', samples),
        *(
            "\t".join([str(probe), *map(str, row.tolist())])
            for probe, row in zip(probes, values, strict=True)
        ),
        "!series_matrix_table_end\n",
    ]
    return gzip.compress("\n".join(lines).encode(), compresslevel=1, mtime=0)


def opl_characteristics(test_data=None):
    """The real outcomes, or made-up ones with the same counts. p63 and podoplanin are always made up."""
    rng = np.random.default_rng(0)
    if test_data is None:
        table = pd.DataFrame(
            {
                "gsm": [f"GSM{at + 1:06}" for at in range(86)],
                "time_years": rng.uniform(0.2, 14, 86).round(2),
                "event": rng.permutation(86) < 35,
                "age": rng.integers(25, 90, 86),
                "histology": [np.nan, *rng.choice(["Hyperplasia", "Dysplasia"], 85).tolist()],
            }
        )
    else:
        table = pd.read_csv(test_data / "geo/GSE26549_clinical.csv")
    return {
        row.gsm: [
            f"age: {row.age}",
            *(
                [f"histology at baseline (hyperplasia versus dysplasia): {row.histology.split()[-1].lower()}"]
                if isinstance(row.histology, str)
                else []
            ),
            f"outcome: {'' if row.event else 'no '}oral cancer development",
            f"oral cancer-free survival time (years): {row.time_years}",
            f"p63 expression: {rng.choice(['high', 'low', 'NA'], p=[0.3, 0.65, 0.05])}",
            f"podoplanin expression: {rng.choice(['high', 'low'])}",
        ]
        for row in table.itertuples()
    }


def _breast_characteristics(test_data, accession):
    name = "GSE20194_raw_characteristics" if accession == "GSE20194" else accession
    table = pd.read_csv(test_data / f"geo/{name}.tsv", sep="\t", dtype=str, keep_default_na=False)
    if accession == "GSE20194":
        cells = table.filter(like="characteristics").to_numpy().tolist()
        fields = table[["source_name_ch1", "description"]].to_dict("list")
        return dict(zip(table["geo_accession"], cells, strict=True)), fields
    table = table.set_index("Sample_ID").drop(columns=["Dataset_ID", "Platform_ID"])
    table = table.rename(columns={"treatment_received_1_fac_2_t_fac": "treatment received (1=fac, 2=t/fac)"})
    return {
        sample: [f"{key.replace('_', ' ')}: {value}" for key, value in row.items()]
        for sample, row in table.iterrows()
    }, None


def mock_series(test_data, accessions=tuple(FULL_SIZE), n_genes=None, **options):
    """Each series' file, at full size unless `n_genes` is given. The first ten genes follow the outcome.

    The breast series need the real clinical tables in `test_data`. GSE26549 also takes None.
    """
    files = {}
    for accession in accessions:
        rng = np.random.default_rng(int(accession[3:]))
        size = n_genes or FULL_SIZE[accession]
        if accession == "GSE26549":
            characteristics, fields = opl_characteristics(test_data), None
            probes = range(7_892_501, 7_892_501 + size)
        else:
            characteristics, fields = _breast_characteristics(test_data, accession)
            # The larger platform lacks six of the smaller one's probe sets.
            first = 6 if accession == "GSE32646" else 0
            probes = [f'"{200_000 + at}_at"' for at in range(first, first + size)]
        marks = (": pCR", ": oral cancer development")
        event = np.array([any(cell.endswith(marks) for cell in cells) for cells in characteristics.values()])
        values = rng.uniform(4, 11, (size, 1)) + rng.normal(size=(size, len(event)))
        values[: 4 if accession == "GSE32646" else 10] += 0.9 * event
        if accession == "GSE20271":
            values = np.where(rng.random(values.shape) < 0.002, 0, 2**values)
        files[accession] = series_matrix(
            accession, characteristics, values.round(4), probes, fields, **options
        )
    return files


def metapath_file(batches):
    """An R data file laid out like MetaPath's MAQC.rda, from frames with a row per patient."""

    def integers(*values):
        return struct.pack(f">{len(values)}i", *values)

    def characters(text):
        return integers(0x40009, len(text)) + text.encode()

    def strings(texts):
        return integers(16, len(texts)) + b"".join(map(characters, texts))

    def pairs(**items):
        nodes = (integers(0x402, 1) + characters(name) + value for name, value in items.items())
        return b"".join(nodes) + integers(254)

    def expression_set(frame):
        names = integers(19, 2) + strings(frame.columns) + strings(frame.index)
        matrix = integers(0x20E, frame.size) + frame.to_numpy(">f8").tobytes()
        matrix += pairs(dim=integers(13, 2, *frame.T.shape), dimnames=names)
        environment = integers(4, 0, 242, 254, 19, 1) + pairs(exprs=matrix) + integers(254)  # as a hash table
        return integers(0x10319) + pairs(assayData=environment, **{"class": strings(["ExpressionSet"])})

    maqc = integers(0x213, len(batches)) + b"".join(map(expression_set, batches.values()))
    maqc += pairs(names=strings(list(batches)))
    return gzip.compress(b"RDX2\nX\n" + integers(2, 0x30200, 0x20300) + pairs(MAQC=maqc), compresslevel=1)


class MockGeo:
    """Serves series under GEO's paths, and any other of `files` under its own name.

    `faults` spoil the first requests: "cut", "page", a status code, or a status code and a Retry-After.
    """

    def __init__(self, files, faults=()):
        content = {series_url(accession, "/series"): file for accession, file in files.items()}
        content |= {f"/series/{name}": file for name, file in files.items()}
        self.requests = requests = []
        faults = list(faults)

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.path)
                fault = faults.pop(0) if faults else None if self.path in content else 404
                if isinstance(fault, tuple):
                    self.send_response(fault[0])
                    self.send_header("Retry-After", fault[1])
                    self.end_headers()
                    return
                if isinstance(fault, int):
                    self.send_error(fault)
                    return
                body = b"<html>Please sign in</html>" if fault == "page" else content[self.path]
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

            def log_message(self, *args):
                pass

        self.server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/series"
        self.no_proxy = mock.patch.dict(os.environ, no_proxy="127.0.0.1")

    def __enter__(self):
        self.no_proxy.start()
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()
        self.no_proxy.stop()


def mock_cohorts(folder, test_data, cohorts=("opl", "breast"), n_genes=None, **options):
    """Download mock series into `folder`, for use as SURVSEL_COHORTS. Returns the lines that were said."""
    lines = []
    accessions = [accession for name in cohorts for accession in SERIES[name]]
    with MockGeo(mock_series(test_data, accessions, n_genes, **options)) as geo:
        download_cohorts(folder, cohorts=cohorts, base_url=geo.url, say=lines.append)
    return lines
