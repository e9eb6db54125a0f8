# An ancillary detector, from its payloads to Doppler-corrected gamma rays. It needs no data.
#
#   agaflow run spectrometer
#   root spectrometer-run/Tree_0000.root spectrometer-run/spectra.root
#
# Two kinds of ion fly into a spectrometer at 20 degrees, each emitting its own gamma rays.
# For a real detector, copy plugins/spectrometer and change what it decodes.
vars:
  decays: 50000
out: spectrometer-run

actors:
  # These four stand in for the experiment.
  light:
    use: simulator
    emit: hits
    source: [815 keV, 1200 keV]
    decays: $decays
    recoil: { beta: 0.1, direction: [0.342, 0, 0.940], cone: 10 deg, frames: true }
  heavy:
    use: simulator
    emit: hits
    source: [600 keV, 950 keV]
    decays: $decays
    seed: 2
    recoil: { beta: 0.08, direction: [0.342, 0, 0.940], cone: 10 deg, frames: true }
  light-raw: { use: ./plugins/spectrometer-simulator, from: light, angle: 20 deg, mass: 90 }
  heavy-raw: { use: ./plugins/spectrometer-simulator, from: heavy, angle: 20 deg, mass: 96 }

  build:  { use: event-builder, from: [light-raw, heavy-raw], window: 100 ns }
  decode: { use: ./plugins/spectrometer, from: build, angle: 20 deg }
  track:  { use: tracking, from: decode, recoil: { required: true } }
  tree:   { use: tree-writer, from: track }

  gate: { use: l3t, from: track, mode: veto, filter: "89<ion.mass<91" }
  spectra:
    use: histogram
    from: gate
    file: spectra.root
    spectra:
      uncorrected: { x: { quantity: gamma.energy, to: 2 MeV, bins: 2000 } }
      corrected:   { x: { quantity: gamma.corrected_energy, to: 2 MeV, bins: 2000 } }
      entrance:
        x: { quantity: ion.x, from: -60 mm, to: 60 mm, bins: 120 }
        y: { quantity: ion.y, from: -60 mm, to: 60 mm, bins: 60 }
