# The demo without end, as an experiment would run it: each crystal is recorded raw, and analysed on the side.
#
#   agaflow run online --listen 8080
#   agaflow ctl status
#   agaflow ctl end-run
#
# At these settings it records about 2 MB a second. Ctrl-C ends the run and the program.
vars:
  crystals: 00A..04C
  source: 60Co
  rate: 2 kHz
  chunk_size: 100 MB
  noise: { sigma: 3 keV, correlation: 0.5 }   # at so low a rate the first 100 ms would not show it
out: online-run

actors:
  boards:     { use: simulator, source: $source, rate: $rate, crystals: $crystals, endless: true, real_time: true }
  record:     { use: recorder, each: $crystals, from: boards, chunk_size: $chunk_size }

  # The analysis drops frames if it falls behind, and a crystal's chain that fails is isolated.
  preprocess: { use: preprocess, each: $crystals, from: boards, calibration: simulated }
  psa:        { use: psa, each: $crystals, from: preprocess, basis: nominal, noise: $noise }
  correct:    { use: post-psa, each: $crystals, from: psa, calibration: simulated }
  build:      { use: event-builder, from: correct }
  track:      { use: tracking, from: build, crystals: $crystals }
  l3t:        { use: l3t, from: track, mode: tag, file: "l3t_${run}.json" }   # pyami's set_l3t acts here
  report:     { use: report, from: l3t, file: "report_${run}.html", title: "Run ${run}" }
