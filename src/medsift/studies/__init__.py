"""The experiments of Doan et al. 2012 (`voting`) and Torii et al. 2014 (`types`), on any corpus."""
