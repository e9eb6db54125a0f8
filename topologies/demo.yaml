# A 60Co source in the 45-crystal array, from raw traces to tracked gamma rays. It needs no data.
#
#   agaflow run demo
#   agaflow run demo --set source=152Eu --set decays=200000
#   agaflow run demo --set source='[511 keV, 3 MeV]' --set crystals=00A..59C
#
# Open report.html in the output folder afterwards.
vars:
  source: 60Co
  decays: 100000
  crystals: 00A..14C
out: demo-run

actors:
  simulate:
    use: simulator
    source: $source
    decays: $decays
    crystals: $crystals
    detector: { neutron_damage: 10 m }
    truth: true   # what really happened, for the report to compare with
  preprocess: { use: preprocess, from: simulate, calibration: simulated }
  psa:        { use: psa, from: preprocess, basis: nominal }
  correct:    { use: post-psa, from: psa, calibration: simulated }
  build:      { use: event-builder, from: correct, window: 500 ns }
  track:      { use: tracking, from: build }
  save:       { use: adf-writer, from: track, file: tracked.adf }
  report:     { use: report, from: track, title: Simulated source }
  spectra:
    use: histogram
    from: track
    spectra:
      core:    { x: { quantity: core.energy, to: 4 MeV, bins: 8000 } }
      tracked: { x: { quantity: gamma.corrected_energy, to: 4 MeV, bins: 8000 } }
      fold:    { x: { quantity: gamma.fold, to: 32 } }
