# Tracks built events: a file of event:data:psa frames in, a plain ADF file of events that hold data:gammas out.
#
#   agaflow run tracking --set input=Builder_0000.adf --set geometry=CrystalPositionLookUpTable
#
# Any option of the actor can be set too, as in --set track.recoil.beta=0.1
vars:
  input:
  geometry: # without one, the full array of 180 crystals
  output: tracked.adf
  method: # likelihood, the default, or oft
actors:
  read:  { use: adf-reader, files: $input }
  track: { use: tracking, from: read, geometry: $geometry, method: $method }
  save:  { use: adf-writer, from: track, file: $output }
