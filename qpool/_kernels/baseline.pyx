include "loops/target.pxi"
