import assert from "node:assert/strict";
import fc from "fast-check";
import { recoil, Spectrum } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import { readSpec } from "../runtime/storage/spec_file.ts";
import { writeSpectra } from "../runtime/storage/spectra_file.ts";
import spectrometer, { payload } from "../topologies/plugins/spectrometer/mod.ts";
import { frame } from "./support/frames.ts";
import { damagedBytes, fuzz } from "./support/fuzz.ts";
import { lacksUproot, readObject, withUproot } from "./support/root.ts";
import { Scratch } from "./support/run.ts";

const energy = (quantity, bins) => ({ quantity, to: "2 MeV", bins });
const SPECTRA = { core: { x: energy("core.energy", 200) }, hit: { x: energy("hit.energy", 200) } };
const MATRIX = { x: { quantity: "hit.z", from: "10 mm", to: "90 mm", bins: 8 }, y: energy("hit.energy", 20) };

const counted = (files) => ({
  source: { use: "simulator", emit: "hits", decays: 2000 },
  ...Object.fromEntries(
    Object.entries(files).map((
      [file, spectra],
      index,
    ) => [`count${index}`, { use: "histogram", from: "source", file, spectra }]),
  ),
});

Deno.test("spectra are the same as JSON, ROOT histograms and TkT files", { ignore: lacksUproot }, async () => {
  using scratch = new Scratch();
  const all = { ...SPECTRA, "z, É": MATRIX };
  const { warnings } = await scratch.run(
    counted({ "s.json": all, "s.ROOT": all, "A__2-200-UI__E.spec": SPECTRA, "m.matr": { MATRIX } }),
  );
  const { core, hit, "z, É": matrix } = JSON.parse(scratch.text("s.json")).spectra;
  assert.deepEqual(
    withUproot(
      scratch.folder,
      `
file = uproot.open("s.ROOT")
result = [[h.classname, h.values().flatten().tolist(), h.axis(0).edges()[[0, -1]].tolist()] for h in file.values()]`,
    ),
    [["TH1D", core.counts, [0, 2000]], ["TH1D", hit.counts, [0, 2000]], ["TH2D", matrix.counts, [10, 90]]],
  );
  const drawn = await readObject(scratch.path("s.ROOT"), "core");
  assert.ok(drawn.fBits & drawn.fXaxis.fBits & 1 << 25, "ROOT 6.22 needs kNotDeleted");
  assert.deepEqual([[...drawn.fArray].slice(1, -1), drawn.fXaxis.fTitle], [core.counts, "core.energy (keV)"]);

  assert.deepEqual([...readSpec(scratch.path("A__2-200-UI__E.spec")).row(1)], hit.counts);
  assert.deepEqual([...new Uint32Array(scratch.read("m.matr").buffer)], matrix.counts);
  assert.match(JSON.stringify(warnings), /Ana__8-20-UI__m\.matr/);
});

Deno.test("spectra that a file cannot hold are refused before the run", async () => {
  using scratch = new Scratch();
  for (
    const [files, message] of [
      [{ "s.spec": { ...SPECTRA, MATRIX } }, /core has 200 and MATRIX 8 x 20/],
      [{ "A__2-100-UI__E.spec": SPECTRA }, /says 2-100, but the spectra are 2-200/],
      [{ "s.root": { "a/b": MATRIX } }, /histogram named \\"a\/b/],
    ]
  ) {
    assert.match(JSON.stringify((await scratch.run(counted(files))).failures), message);
    assert.deepEqual(scratch.list(), ["t.yaml"]);
  }
});

Deno.test("a matrix of many blocks keeps its counts and variances", { ignore: lacksUproot }, async () => {
  using scratch = new Scratch();
  const axis = (bins) => ({ quantity: "e", unit: "", from: 0, to: bins, bins }),
    matrix = new Spectrum(axis(1100), axis(1000));
  matrix.counts[1099 * 1000 + 7] = -2.5;
  await writeSpectra(scratch.path("m.root"), {
    net: Object.assign(matrix, { variances: matrix.counts.map(Math.abs) }),
  });
  const code =
    `h = uproot.open("m.root:net")\nresult = [h.values()[1099, 7], h.values().sum(), h.variances()[1099, 7]]`;
  assert.deepEqual(withUproot(scratch.folder, code), [-2.5, -2.5, 2.5]);
});

Deno.test(
  "the example spectrometer gives branches, a gate and a Doppler correction",
  { ignore: lacksUproot },
  async () => {
    using scratch = new Scratch();
    const { code, stdout, stderr } = await scratch.agaflow(
      "run",
      "spectrometer",
      "--set",
      "decays=3000",
      "--workers",
      "1",
    );
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stdout + stderr, /kept as bytes/);
    const found = withUproot(
      scratch.path("spectrometer-run"),
      `
import awkward as ak, numpy as np
events = uproot.open("Tree_0000.root:TreeMaster").arrays()
events = events[events.nb_ion == 1]
def near(energies, line, width):
    energies = ak.to_numpy(ak.flatten(energies))
    return energies[abs(energies - line) < width]
def kind(mass, line):
    ions = events[abs(events.ion_mass[:, 0] - mass) < 2]
    peak = near(ions.trackEDC, line, 8)
    return dict(share=len(ions) / len(events), mass=float(ak.mean(ions.ion_mass)), beta=float(ak.mean(ions.ion_beta)),
        line=float(np.median(peak)), spread=float(np.median(abs(peak - line))), corrected=len(peak), raw=len(near(ions.trackE, line, 8)))
gated = uproot.open("spectra.root:corrected").values()
result = dict(light=kind(90, 1200), heavy=kind(96, 950), gated=[gated[1192:1208].sum(), gated[942:958].sum()],
    whole=bool(ak.all(events.nb_ranc1_bytes == 24) and ak.all(events.nb_ion_parts == 3)))`,
    );
    for (const [kind, truth] of [[found.light, [90, 0.1, 1200]], [found.heavy, [96, 0.08, 950]]]) {
      const close = [kind.mass - truth[0], 1000 * (kind.beta - truth[1]), (kind.line - truth[2]) / 3].every((error) =>
        Math.abs(error) < 0.1
      );
      assert.ok(close && kind.share > 0.45 && kind.spread < 2 && kind.corrected > 7 * kind.raw, JSON.stringify(kind));
    }
    assert.ok(found.whole);
    assert.ok(Math.abs(found.gated[0] / found.light.corrected - 1) < 0.03 && found.gated[1] < 0.05 * found.gated[0]);
  },
);

Deno.test("the example spectrometer makes a sound recoil of any payload, or none, or refuses it", async () => {
  const good = new Uint8Array(Uint16Array.of(0, 2000, 1, 2100, 2, 10000, 3, 40000, 4, 7000).buffer);
  await fuzz(fc.oneof(damagedBytes(good), fc.uint8Array()), async (bytes) => {
    const { output } = await runActor(spectrometer, { input: frame(payload.id, 1, bytes) });
    for (const motion of framesOf(output, recoil)) assert.equal(recoil.check(motion), undefined);
  }, 100);
});
