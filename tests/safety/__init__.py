"""Nothing passed through the public interface may crash, hang or corrupt the process."""
