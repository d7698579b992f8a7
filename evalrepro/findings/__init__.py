"""What checks report, the rules' definition, and the waivers and thresholds that apply to them."""
