--- The release number.
return "0.1.0"
